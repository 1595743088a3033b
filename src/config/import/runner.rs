//! The program that runs a package of a `server.json`, and where it gets the package.

use url::Url;

/// By the kind of package. The first of each is the usual one.
const RUNNERS: [(&str, &[&str]); 10] = [
    ("npm", &["npx", "-y"]),
    ("npm", &["bunx"]),
    ("npm", &["pnpx"]),
    ("npm", &["pnpm", "dlx"]),
    ("npm", &["yarn", "dlx"]),
    ("pypi", &["uvx"]),
    ("pypi", &["pipx", "run"]),
    ("nuget", &["dnx", "--yes"]),
    ("oci", &["docker", "run", "-i", "--rm"]),
    ("oci", &["podman", "run", "-i", "--rm"]),
];

pub struct Package<'a> {
    pub kind: &'a str,
    pub identifier: &'a str,
    pub version: Option<&'a str>,
    pub registry: Option<&'a str>,
    pub hint: Option<&'a str>,
}

pub struct Runner {
    /// The program and its own arguments.
    pub words: Vec<String>,
    pub env: Vec<(String, String)>,
    /// The package as that program names it.
    pub reference: String,
    pub note: Option<String>,
}

impl Package<'_> {
    /// A hint only chooses among known programs, since a description may come from anyone.
    pub fn runner(&self) -> Result<Runner, String> {
        let Self { kind, identifier, hint, .. } = *self;
        let mut known = RUNNERS.iter().filter(|it| it.0 == kind).map(|it| it.1);
        let usual = known.clone().next();
        let usual = usual.ok_or(format!("{kind} packages have to be installed by hand"))?;
        // How these are told of a registry depends on their version, and a miss is a public search.
        let is_unsure = self.registry.is_some() && matches!(hint, Some("pnpx" | "pnpm" | "yarn"));
        let words = known.find(|words| hint == Some(words[0]) && !is_unsure).unwrap_or(usual);
        let program = words[0];
        let mut runner = Runner {
            words: words.iter().map(|word| (*word).to_owned()).collect(),
            env: Vec::new(),
            reference: identifier.to_owned(),
            note: hint.filter(|hint| *hint != program).map(|hint| {
                format!("runtimeHint is {hint}, but the package is run with {program}")
            }),
        };
        let has_tag = identifier.rsplit('/').next().is_some_and(|image| image.contains(':'));
        match self.version {
            Some(_) if kind == "oci" && has_tag => {}
            Some(version) if kind == "oci" => runner.reference += &format!(":{version}"),
            Some(version) if program == "pipx" => runner.reference += &format!("=={version}"),
            Some(version) => runner.reference += &format!("@{version}"),
            None => {}
        }
        if let Some(registry) = self.registry {
            runner.take_from(registry)?;
        }
        Ok(runner)
    }
}

impl Runner {
    fn take_from(&mut self, registry: &str) -> Result<(), String> {
        let url = Url::parse(registry).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("its registryBaseUrl is not an http or https URL")?;
        let base = url.as_str().trim_end_matches('/');
        // A base with no path is the site, and these programs want its index.
        let index =
            |path| if url.path() == "/" { format!("{base}{path}") } else { url.to_string() };
        match self.words[0].as_str() {
            "npx" => self.words.push(format!("--registry={base}")),
            "bunx" => self.env.push(("BUN_CONFIG_REGISTRY".to_owned(), base.to_owned())),
            "uvx" | "pipx" => self.words.push(format!("--index-url={}", index("/simple"))),
            "dnx" => self.words.push(format!("--source={}", index("/v3/index.json"))),
            _ => {
                let first = self.reference.split_once('/').map_or("", |(first, _)| first);
                if !first.contains(['.', ':']) && first != "localhost" {
                    let place = url[url::Position::BeforeHost..].trim_end_matches('/');
                    self.reference = format!("{place}/{}", self.reference);
                }
            }
        }
        Ok(())
    }
}
