//! What makes each framework answer a page, and the command that makes that unnecessary.

use url::{Position, Url};

use super::ladder::Fix;
use crate::config::command_line::to_arguments;
use crate::config::target::{Address, Target};
use crate::config::words::shell_line;

pub const FRAMEWORKS: [&str; 4] = ["Python mcp", "FastMCP", "TypeScript", "Headers"];

const PYTHON: &str = r#"import uvicorn
from mcp.server.transport_security import TransportSecuritySettings
from starlette.middleware.cors import CORSMiddleware

security = TransportSecuritySettings(allowed_hosts=[<host>], allowed_origins=[<origin>])
app = CORSMiddleware(
    mcp.streamable_http_app(transport_security=security),
<cors>)
uvicorn.run(app, port=<port>)"#;

const FASTMCP: &str = r#"from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware

cors = Middleware(
    CORSMiddleware,
<cors>)
mcp.run(transport="http", port=<port>, allowed_origins=[<origin>], middleware=[cors])"#;

const STARLETTE: &str = r#"    allow_origins=[<origin>],
    allow_methods=["GET", "POST", "DELETE"],
    allow_headers=["*"],
    expose_headers=["Mcp-Session-Id", "WWW-Authenticate"],
"#;

const EXPRESS: &str = r#"import { createMcpExpressApp } from "@modelcontextprotocol/express";
import cors from "cors";

const app = createMcpExpressApp({ allowedOrigins: [<page>] });
// Before authentication, which would refuse the preflight.
app.use(cors({
  origin: <origin>,
  methods: ["GET", "POST", "DELETE"],
  exposedHeaders: ["Mcp-Session-Id", "WWW-Authenticate"],
}));"#;

const ANY: &str = "# On every response, errors and OPTIONS included. Answer OPTIONS with 204.
Access-Control-Allow-Origin: <bare origin>
Access-Control-Allow-Methods: GET, POST, DELETE
Access-Control-Allow-Headers: (the request's Access-Control-Request-Headers)
Access-Control-Expose-Headers: Mcp-Session-Id, WWW-Authenticate
Vary: Origin";

pub fn cors_code(page: &Url, server: &Url) -> Fix {
    let origin = page.origin().ascii_serialization();
    let literal = |text: &str| serde_json::Value::from(text).to_string();
    let fill = |code: &str| {
        code.replace("<cors>", STARLETTE)
            .replace("<bare origin>", &origin)
            .replace("<origin>", &literal(&origin))
            .replace("<page>", &literal(page.host_str().unwrap_or_default()))
            .replace("<host>", &literal(&server[Position::BeforeHost..Position::AfterPort]))
            .replace("<port>", &server.port().unwrap_or(8000).to_string())
    };
    Fix::Code([PYTHON, FASTMCP, EXPRESS, ANY].map(fill))
}

/// Header and environment values are left out, since this is made to be pasted and passed on.
pub fn bridge(target: &Target) -> Fix {
    let mut target = target.clone();
    match &mut target.address {
        Address::Url(endpoint) => endpoint.headers.0.clear(),
        Address::Command(launch) => launch.env.clear(),
    }
    Fix::Bridge { command: format!("stdio-bridge {}", shell_line(&to_arguments(&target))) }
}
