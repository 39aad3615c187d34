// What the browser tests share: made-up recordings, prep, and a browser that opens only our own files.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium, firefox } from "playwright-core";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const FOLDER = mkdtempSync(join(tmpdir(), "prec-web-"));
process.on("exit", () => rmSync(FOLDER, { recursive: true }));

const BUILD = process.env.PREC_BUILD ?? join(ROOT, "build");
const ENVIRONMENT = {
    ...process.env,
    PATH: `${BUILD}/bin:${BUILD}/tools:${process.env.PATH}`,
    DEBUGINFOD_URLS: "",
    PROFILER_CLI_SESSION_DIR: join(FOLDER, "sessions"),
};
const PATIENCE_MS = 120000;
let filesMade = 0;

/** One second of two threads: first parse, then hot, then a helper. Recursion, the kernel and cut stacks. */
export const STORY = `
thread 10 10 app app
sample 200 _start;main;parse;parse;parse
sample 450 _start;main;hot
sample 150 _start;main;libw.so\`work;vmlinux\`read
thread 10 11 helper app
sample 150 start_thread;hot
end 2
sample 50 deep;hot`;

export const ODD_NAME = `</script><img src=x onerror="document.title='run'"><!--]]>&amp;`;
export const ODD_STORY = `
thread 10 10 <b>thread</b> <i>app
sample 3 main;${ODD_NAME.replaceAll(";", "\\x3b").replaceAll(" ", "\\x20")}
sample 1 main;__proto__`;

/**
 * Runs a program in the tests' folder, and returns what it printed.
 * @param {string} program @param {string[]} words @param {string} [input]
 */
export function run(program, words, input) {
    return execFileSync(program, words, {
        cwd: FOLDER,
        env: ENVIRONMENT,
        input,
        encoding: "utf8",
        stdio: "pipe",
    });
}

/** @param {string} script In the syntax of tests/unit/support/script.h. */
export function synthesize(script) {
    const path = join(FOLDER, `${++filesMade}.prec`);
    run("synthesize", [path], script);
    return path;
}

/** @param {string} format @param {...string} words More arguments for prep. */
export function report(format, ...words) {
    const path = join(FOLDER, `${++filesMade}.${format}`);
    run("prep", ["--format", format, "-o", path, ...words]);
    return path;
}

/** The page's tests run in Chromium, and again with PAGE_BROWSER=firefox. */
export const IS_FIREFOX = process.env.PAGE_BROWSER === "firefox";

/** Firefox's own protocol cannot emulate a colour scheme, so a dark system is chosen here. */
export function launch({ isDark = false } = {}) {
    if (IS_FIREFOX) {
        return firefox.launch({
            channel: "moz-firefox",
            executablePath: process.env.FIREFOX ?? run("sh", ["-c", "command -v firefox-esr"]).trim(),
            firefoxUserPrefs: { "ui.systemUsesDarkTheme": Number(isDark), "network.dns.disabled": true },
        });
    }
    return chromium.launch({
        executablePath: process.env.CHROMIUM ?? run("sh", ["-c", "command -v chromium"]).trim(),
        args: [
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--disable-quic",
            "--disable-gpu",
            "--no-first-run",
            "--host-resolver-rules=MAP * ~NOTFOUND",
        ],
    });
}

/**
 * Opens a file for one test, which fails if the page logs an error or asks for anything else.
 * @param {import("playwright-core").Browser} browser
 * @param {import("node:test").TestContext} test
 * @param {string} path
 * @param {import("playwright-core").BrowserContextOptions} [options]
 */
export async function open(browser, test, path, options) {
    const page = await browser.newPage({
        viewport: { width: 1400, height: 1000 },
        offline: true,
        ...options,
    });
    page.setDefaultTimeout(PATIENCE_MS);
    const url = pathToFileURL(path).href;
    const isOwn = (/** @type {string} */ address) => [url, "data:,"].includes(address.split("#")[0]);
    /** @type {string[]} */
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on("request", (request) => isOwn(request.url()) || faults.push(`asked for ${request.url()}`));
    test.after(async () => {
        await page.close();
        assert.deepEqual(faults, []);
    });
    await page.goto(url);
    if (path.endsWith(".html")) await ready(page);
    return page;
}

/** @param {import("playwright-core").Page} page */
export async function ready(page) {
    await page.waitForSelector("body[data-ready]");
}
