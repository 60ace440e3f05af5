//! Just enough WebDriver to work a local page in Chromium.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::os::unix::fs::MetadataExt;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use serde_json::{Value, json};
use tempfile::TempDir;

const FLAGS: &[&str] = &[
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--window-size=1280,900",
];

pub struct Browser {
    driver: Child,
    port: u16,
    /// The path that commands start with.
    session: String,
    folder: TempDir,
}

impl Browser {
    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut driver = Command::new("chromedriver");
        driver.arg("--port=0").env("TMPDIR", folder.path()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut driver = driver.spawn().expect("this needs chromium and chromium-driver");
        let port = announced_port(driver.stdout.take().unwrap());
        let mut browser = Self { driver, port, session: "/session".into(), folder };

        // Chromium refuses to run as root inside its sandbox.
        let is_root = fs::metadata(&browser.folder).unwrap().uid() == 0;
        let flags = Vec::from_iter(FLAGS.iter().copied().chain(is_root.then_some("--no-sandbox")));
        let wanted =
            json!({ "goog:chromeOptions": { "args": flags }, "goog:loggingPrefs": { "browser": "ALL" } });
        let session = browser.post("", json!({ "capabilities": { "alwaysMatch": wanted } }));
        browser.session += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser
    }

    pub fn open(&self, html: &str) {
        let path = self.folder.path().join("report.html");
        fs::write(&path, html).unwrap();
        self.post("/url", json!({ "url": format!("file://{}", path.display()) }));
    }

    pub fn reload(&self) {
        self.post("/refresh", json!({}));
    }

    pub fn click(&self, selector: &str) {
        self.post(&format!("/element/{}/click", self.element(selector)), json!({}));
    }

    /// Selects what a field holds, deletes it, and types `text`.
    pub fn retype(&self, selector: &str, text: &str) {
        let keys = format!("\u{e009}a\u{e000}\u{e003}{text}");
        self.post(&format!("/element/{}/value", self.element(selector)), json!({ "text": keys }));
    }

    /// The value of a JavaScript expression for each element `it` that matches.
    pub fn each(&self, selector: &str, expression: &str) -> Value {
        let script = format!("return [...document.querySelectorAll(arguments[0])].map((it) => {expression})");
        self.post("/execute/sync", json!({ "script": script, "args": [selector] }))
    }

    pub fn texts(&self, selector: &str) -> Vec<String> {
        serde_json::from_value(self.each(selector, "it.textContent")).unwrap()
    }

    /// Runs a command of the DevTools protocol.
    pub fn emulate(&self, command: &str, parameters: Value) {
        self.post(
            "/goog/cdp/execute",
            json!({ "cmd": format!("Emulation.{command}"), "params": parameters }),
        );
    }

    /// What has reached the console since the last call: exceptions, failed requests, breaches of policy.
    pub fn complaints(&self) -> Value {
        self.post("/se/log", json!({ "type": "browser" }))
    }

    fn element(&self, selector: &str) -> String {
        let found = self.post("/element", json!({ "using": "css selector", "value": selector }));
        found.as_object().unwrap().values().next().unwrap().as_str().unwrap().to_owned()
    }

    fn post(&self, path: &str, body: Value) -> Value {
        let value = self.request("POST", path, &body.to_string()).unwrap()["value"].take();
        assert!(value.get("error").is_none(), "{path} {body}: {}", value["message"]);
        value
    }

    fn request(&self, method: &str, path: &str, body: &str) -> io::Result<Value> {
        let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port))?;
        stream.set_read_timeout(Some(Duration::from_secs(120)))?;
        let head = format!("{method} {}{path} HTTP/1.1\r\nHost: localhost\r\n", self.session);
        stream.write_all(format!("{head}Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())?;
        let (mut reply, mut length) = (BufReader::new(stream), 0);
        for header in reply.by_ref().lines() {
            match header?.to_ascii_lowercase().as_str() {
                "" => break,
                header => {
                    let stated = header.strip_prefix("content-length:").and_then(|it| it.trim().parse().ok());
                    length = stated.unwrap_or(length);
                }
            }
        }
        Ok(serde_json::from_reader(reply.take(length))?)
    }
}

fn announced_port(output: ChildStdout) -> u16 {
    let mut lines = BufReader::new(output).lines().map_while(Result::ok);
    let port =
        lines.find_map(|line| line.split_once("successfully on port ")?.1.trim_end_matches('.').parse().ok());
    // The driver must be able to go on writing.
    thread::spawn(|| lines.count());
    port.expect("chromedriver did not start")
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Ending the session ends Chromium. If a test has failed, any of these may too.
        let _ = self.request("DELETE", "", "");
        let _ = self.driver.kill();
        let _ = self.driver.wait();
    }
}
