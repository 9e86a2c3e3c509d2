//! The report in headless Chromium, driven through ChromeDriver.

use std::{
    io::{BufRead, BufReader},
    os::unix::fs::MetadataExt,
    process::{Child, Command, Stdio},
};

use futures::FutureExt;
use http_body_util::BodyExt;
use hyper_util::{client::legacy::Client, rt::TokioExecutor};
use serde_json::{Value, json};

use super::{HOSTILE, TestDirectory, assert_contains_all, scale};

const ENTER: &str = "\u{e007}";
const ESCAPE: &str = "\u{e00c}";
const DOWN: &str = "\u{e015}";

struct Browser {
    driver: Child,
    url: String,
}

impl Drop for Browser {
    fn drop(&mut self) {
        _ = (self.driver.kill(), self.driver.wait());
    }
}

impl Browser {
    async fn start(directory: &TestDirectory) -> Self {
        let driver = Command::new("chromedriver").arg("--port=0").stdout(Stdio::piped()).spawn();
        let mut browser =
            Self { driver: driver.expect("chromedriver is on PATH"), url: String::new() };
        let mut lines =
            BufReader::new(browser.driver.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let port = lines
            .find_map(|line| Some(line.split_once("successfully on port ")?.1.replace('.', "")));
        browser.url = format!("http://127.0.0.1:{}/session", port.unwrap());
        let base_arguments = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --window-size=1280,900";
        // Chromium does not start as root with its sandbox on.
        let is_root = directory.path().metadata().unwrap().uid() == 0;
        let args: Vec<_> =
            base_arguments.split(' ').chain(is_root.then_some("--no-sandbox")).collect();
        let capabilities =
            json!({"goog:chromeOptions": {"args": args}, "goog:loggingPrefs": {"browser": "ALL"}});
        let session =
            browser.post("", json!({"capabilities": {"alwaysMatch": capabilities}})).await;
        browser.url += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser
    }

    async fn call(&self, method: &str, path: &str, body: Value) -> Value {
        let request = http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        let client = Client::builder(TokioExecutor::new()).build_http();
        let response = client.request(request.body(body.to_string()).unwrap()).await.unwrap();
        let (status, body) = (response.status(), response.collect().await.unwrap().to_bytes());
        let mut reply: Value = serde_json::from_slice(&body).unwrap();
        assert!(status.is_success(), "{path}: {reply}");
        reply["value"].take()
    }

    async fn post(&self, path: &str, body: Value) -> Value {
        self.call("POST", path, body).await
    }

    async fn click(&self, selector: &str) {
        let found =
            self.post("/element", json!({"using": "css selector", "value": selector})).await;
        let id = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.post(&format!("/element/{id}/click"), json!({})).await;
    }

    async fn press(&self, keys: &str) {
        let stroke =
            |key: char| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key}));
        let actions: Vec<_> = keys.chars().flat_map(stroke).collect();
        self.post(
            "/actions",
            json!({"actions": [{"type": "key", "id": "keys", "actions": actions}]}),
        )
        .await;
    }

    /// The text of each visible element that matches `selector`.
    async fn get_texts(&self, selector: &str) -> Vec<String> {
        let script = "return [...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility()).map(e => e.innerText)";
        serde_json::from_value(
            self.post("/execute/sync", json!({"script": script, "args": [selector]})).await,
        )
        .unwrap()
    }

    async fn get_cluster_names(&self) -> String {
        self.get_texts("#matrix th button").await.join(" ")
    }

    async fn get_detail_text(&self) -> String {
        self.get_texts("#detail").await.concat()
    }
}

async fn assert_page_interactions(browser: &Browser) {
    assert_eq!(browser.get_cluster_names().await, "search payments batch lab edge prod staging");
    browser.click("select[name=region] option[value=us-east-1]").await;
    assert_eq!(browser.get_cluster_names().await, "lab edge");
    browser.click(".tiles .blocked").await;
    assert_eq!(browser.get_cluster_names().await, "payments");
    browser.click("[data-concern='failed:crash-loop']").await;
    assert_eq!(browser.get_cluster_names().await, "search");
    browser.click("[type=reset]").await;
    browser.press("/CILIUM").await;
    assert_eq!(browser.get_cluster_names().await, "edge");
    browser.click("[type=reset]").await;

    browser.click("#matrix [data-open$='/search']").await;
    browser.click("#detail .runs li:last-child button").await;
    assert_contains_all(
        &browser.get_detail_text().await,
        &["Timeline", "assumed-role", "coredns reverted", "EKS update"],
    );
    browser.click("#detail > .link").await;
    assert_contains_all(&browser.get_detail_text().await, &["Effective policy"]);
    // Closing the dialog returns focus to the row, where keyboard navigation continues.
    browser.press(ESCAPE).await;
    assert_eq!(browser.get_detail_text().await, "");
    browser.press(&format!("{DOWN}{ENTER}")).await;
    assert_contains_all(&browser.get_detail_text().await, &["cluster/payments", "PassableRoles"]);
    browser.press(ESCAPE).await;

    // If the markup had executed, its alert would fail the next command.
    let markup = HOSTILE.split('\u{1b}').next().unwrap();
    assert_contains_all(&browser.get_texts(".notice").await.concat(), &[markup]);
    browser.click(".runs [data-open$=' run-0']").await;
    assert_contains_all(&browser.get_detail_text().await, &[markup]);
    assert_eq!(browser.get_texts("img").await, [""; 0]);
    assert_eq!(browser.post("/se/log", json!({"type": "browser"})).await, json!([]));
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn browser_filters_the_report_opens_a_run_and_escapes_hostile_text() {
    let directory = TestDirectory::from_demo_fleet().await;
    let mut injected = scale::build_record(0);
    (injected["caller"], injected["message"]) = (json!(HOSTILE), json!(HOSTILE));
    scale::insert_records(&directory, [injected]).await;
    directory.run_ok(&["pause", "--all", "--why", HOSTILE]).await;
    let url = format!("file://{}", directory.write_report().await.display());

    let browser = Browser::start(&directory).await;
    let visit = async {
        browser.post("/url", json!({"url": url})).await;
        assert_page_interactions(&browser).await;
    };
    // Chromium outlives its driver unless the session is ended.
    let result = std::panic::AssertUnwindSafe(visit).catch_unwind().await;
    browser.call("DELETE", "", json!({})).await;
    result.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
}
