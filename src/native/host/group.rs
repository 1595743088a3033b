//! A program and all its descendants: a process group on Unix, a job object on Windows.

use std::io;
use std::process::Stdio;

use process_wrap::tokio::{ChildWrapper, CommandWrap, KillOnDrop};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};

use crate::wire::seam::Exit;

/// Waits for its stdin to close, which happens however Loupe ends, even by SIGKILL. Then it sends
/// TERM to the group, and KILL to what is left after two seconds.
const KEEPER: &str = r#"read -r _; kill -s TERM -- "-$1" || exit; n=0
while [ $((n += 1)) -le 40 ]; do kill -s 0 -- "-$1" || exit; command -p sleep 0.05; done
kill -s KILL -- "-$1""#;

pub struct Group {
    leader: Box<dyn ChildWrapper>,
    /// Missing on Windows, where the job object does its work, and where there is no shell.
    keeper: Option<Child>,
}

pub struct Pipes {
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

impl Group {
    pub fn start(mut command: Command) -> io::Result<(Self, Pipes)> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut command = CommandWrap::from(command);
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessGroup::leader());
        #[cfg(windows)]
        command.wrap(process_wrap::tokio::JobObject);
        let mut leader = command.wrap(KillOnDrop).spawn()?;
        let keeper = if cfg!(unix) { leader.id().and_then(|id| keeper(id).ok()) } else { None };
        let pipes = (leader.stdin().take(), leader.stdout().take(), leader.stderr().take());
        let (Some(stdin), Some(stdout), Some(stderr)) = pipes else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        Ok((Self { leader, keeper }, Pipes { stdin, stdout, stderr }))
    }

    /// Waits for the program itself. Its descendants may still be running.
    pub async fn exit(&mut self) -> Exit {
        let status = self.leader.inner_mut().wait().await.ok();
        #[cfg(unix)]
        let signal = status.as_ref().and_then(std::os::unix::process::ExitStatusExt::signal);
        #[cfg(not(unix))]
        let signal = None;
        Exit { code: status.and_then(|status| status.code()), signal }
    }

    /// Begins to end whatever is still running.
    pub fn terminate(&mut self) {
        match &mut self.keeper {
            Some(keeper) => drop(keeper.stdin.take()),
            None => drop(self.leader.start_kill()),
        }
    }

    /// After [`Self::terminate`], waits until nothing is left.
    pub async fn gone(mut self) {
        if let Some(keeper) = &mut self.keeper {
            let _ = keeper.wait().await;
        }
    }
}

fn keeper(group: u32) -> io::Result<Child> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", KEEPER, "mcp-loupe-keeper", &group.to_string()]).env_clear();
    // In a group of its own, so that a signal to ours does not end it too.
    #[cfg(unix)]
    shell.process_group(0);
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
}
