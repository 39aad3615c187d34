// The HTML page, used as a reader would use it.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { colourAt, column, framePosition, press, table, tooltipAt } from "./reading.js";
import { IS_FIREFOX, launch, ODD_NAME, ODD_STORY, open, report, run, STORY, synthesize } from "./support.js";

const browser = await launch();
after(() => browser.close());
const storyRecording = synthesize(STORY);
const story = report("html", storyRecording);

test("the summary has the totals and the warnings", async (t) => {
    const page = await open(browser, t, story);
    assert.match(await page.innerText("#facts"), /CPU time sampled\s+1 s\s+Samples\s+1,000/);
    assert.match(await page.innerText("#notes .warning"), /--stack-size/);
    assert.match(await page.getAttribute("meta[http-equiv]", "content"), /^default-src 'none'/);
});

test("shares and intervals are prep's, also where weights differ", async (t) => {
    const uneven = synthesize(
        "event cycles hz=1000\nweight 900\nsample 50 main;a\nweight 100\nsample 70 main;b",
    );
    for (const recording of [storyRecording, uneven]) {
        const page = await open(browser, t, report("html", recording));
        const { rows } = JSON.parse(run("prep", ["-l", "--format", "json", recording]));
        const shown = await table(page);
        for (const { symbol, percent, low, high, samples } of rows) {
            const row = shown.find((candidate) => candidate.Function === symbol);
            assert.equal(row.Self, `${percent[0].toFixed(2)}%`);
            assert.equal(row["95% interval"], `${low[0].toFixed(2)}–${high[0].toFixed(2)}`);
            assert.equal(row.Samples, String(samples[0]));
        }
        assert.ok(rows.length >= 2);
    }
});

test("the table counts recursion once, sorts and searches", async (t) => {
    const page = await open(browser, t, story);
    assert.equal((await column(page, "Total")).parse, "20.00%");
    await press(page, "Total");
    assert.deepEqual(
        Object.keys(await column(page, "Total"))
            .slice(0, 3)
            .sort(),
        ["_start", "hot", "main"],
    );
    await press(page, /^Function\b/);
    await press(page, /^Function\b/);
    assert.equal((await table(page))[0].Function, "work");
    await page.fill("#search", "AR");
    assert.deepEqual(Object.keys(await column(page, "Self")), ["start_thread", "parse", "_start"]);
    assert.equal(await page.innerText("#flame-hint"), "Matched: 95.00%");
});

test("the flame graph tells of a frame, zooms to it and inverts", async (t) => {
    const page = await open(browser, t, story);
    assert.deepEqual(await tooltipAt(page, 0.2, 3), [
        "hot",
        "45.00%: 450 ms of CPU time, 450 samples",
        "45.00% in itself",
        "In app",
    ]);
    assert.equal((await tooltipAt(page, 0.98, 1))[0], "[cut]");
    await page.click("#flame-canvas", { position: await framePosition(page, 0.7, 3) });
    assert.equal(await page.innerText("#code-title"), "work");
    assert.equal((await tooltipAt(page, 0.05, 4))[0], "read");
    await press(page, "Reset zoom");
    assert.deepEqual(await tooltipAt(page, 0.05, 4), []);
    await press(page, "Inverted");
    assert.match((await tooltipAt(page, 0.5, 1)).join(), /^hot,65.00%/);
    assert.match((await tooltipAt(page, 0.5, 2)).join(), /^start_thread,15.00%/);
});

test("dragging on the timeline selects a range, and a thread's name the thread", async (t) => {
    const page = await open(browser, t, story);
    const { x, y, width } = await page.locator("#lane-area").boundingBox();
    await page.mouse.move(x + 0.15 * width, y + 30);
    await page.mouse.down();
    await page.mouse.move(x - 20, y + 30, { steps: 3 });
    await page.mouse.up();
    assert.deepEqual(await column(page, "Self"), { parse: "100.00%", _start: "0.00%", main: "0.00%" });
    assert.match(await page.innerText("#selection"), /^0.000 s to 0.15\d s: 15\d samples/);
    assert.match((await tooltipAt(page, 0.9, 3)).join(), /^parse,100.00%/);
    await press(page, "helper");
    assert.equal(await page.innerText("#flame-hint"), "No samples here");
    await page.click("#lane-area");
    assert.equal((await column(page, "Samples")).hot, "200");
    await press(page, "Select all");
    assert.equal((await column(page, "Samples")).hot, "650");
});

test("the keyboard reaches the timeline, the flame graph, the table and the search", async (t) => {
    const page = await open(browser, t, story);
    const type = async (/** @type {string[]} */ ...keys) => {
        for (const key of keys) await page.keyboard.press(key);
    };
    const tabTo = async (/** @type {string} */ selector) => {
        for (let tabs = 0; (await page.locator(`${selector}:focus`).count()) === 0; tabs++) {
            assert.ok(tabs < 20, `Tab does not reach ${selector}`);
            await type("Tab");
        }
    };
    await tabTo("#lane-area");
    await type("ArrowRight", "ArrowRight", "Shift+ArrowRight");
    assert.match(await page.innerText("#selection"), /^0.020 s to 0.140 s: 120 samples/);
    await type("Escape");
    await tabTo("#flame");
    await type("ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight", "Enter");
    assert.match(await page.textContent("#flame-spoken"), /^parse\. 20.00%/);
    await tabTo("#functions tr");
    await type("ArrowDown");
    assert.equal(await page.innerText("#code-title"), "read");
    await type("/", "h", "o");
    assert.deepEqual(Object.keys(await column(page, "Self")), ["hot"]);
});

test("the theme follows the system's, and can be switched", async (t) => {
    const darkBrowser = IS_FIREFOX ? await launch({ isDark: true }) : browser;
    const page = await open(darkBrowser, t, story, { colorScheme: "dark" });
    if (IS_FIREFOX) t.after(() => darkBrowser.close());
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    assert.equal(await background(), "rgb(16, 18, 23)");
    const dark = await colourAt(page, 0.3, 2);
    await press(page, "Light");
    assert.equal(await background(), "rgb(243, 244, 247)");
    assert.notEqual(await colourAt(page, 0.3, 2), dark);
});

test("names stay text", async (t) => {
    const page = await open(browser, t, report("html", synthesize(ODD_STORY)));
    assert.deepEqual(
        (await table(page)).map((row) => row.Function),
        [ODD_NAME, "__proto__", "main"],
    );
    assert.equal((await tooltipAt(page, 0.3, 2))[0], ODD_NAME);
    assert.match(await page.innerText("#lane-names"), /<b>thread<\/b>/);
    assert.equal(await page.locator("img, b, i").count(), 0);
});

test("each of several events can be shown, with their ratio", async (t) => {
    const script = `event cycles period=100 generic=cycles\nevent instructions period=100 generic=instructions
sample 30 main;a\nsample 10 main;b\nuse 1\nsample 15 main;a\nsample 35 main;b`;
    const page = await open(browser, t, report("html", synthesize(script)));
    assert.deepEqual(await column(page, "IPC"), { a: "0.50", b: "3.50", main: "" });
    assert.equal((await column(page, "Self")).b, "25.00%");
    await page.selectOption("#event", "instructions");
    assert.equal((await column(page, "Self")).b, "70.00%");
});

test("flat, simulated and empty recordings say what they are", async (t) => {
    const flat = await open(browser, t, report("html", synthesize("sample 5 f")));
    assert.match(await flat.innerText("#flame-hint"), /prec -g/);
    const script = "event instructions simulated\nsample 5000000001 f";
    const simulated = await open(browser, t, report("html", synthesize(script)));
    assert.match(await simulated.innerText("#facts"), /simulated/);
    assert.deepEqual(await table(simulated), [
        { Self: "100.00%", Count: "5,000,000,001", Function: "f", Image: "app" },
    ]);
    assert.equal(await simulated.isVisible("#timeline"), false);
    const empty = await open(browser, t, report("html", synthesize("wall 10")));
    assert.equal(await empty.innerText("#flame-hint"), "No samples here");
});

test("hundreds of threads and functions, and a very deep stack, are all within reach", async (t) => {
    const lines = Array.from({ length: 300 }, (_, id) => `thread 1 ${id + 1} t app\nsample 2 main;f${id}`);
    const script = `sample 100 ${"a;b;".repeat(2000)}leaf\n${lines.join("\n")}`;
    const page = await open(browser, t, report("html", synthesize(script)));
    assert.match(await page.innerText("#lane-names"), /\d+ other threads/);
    await press(page, "Show more");
    assert.equal((await table(page)).length, 304);
    assert.equal(await page.innerText("#flame-rows"), "Rows 1 to 20 of 4002");
    await page.locator("#flame").evaluate((flame) => flame.scrollTo(0, flame.scrollHeight));
    assert.equal((await tooltipAt(page, 0.9 * (100 / 700) + 600 / 700, 19))[0], "leaf");
});

test("a tall flame graph opens where its stacks end", async (t) => {
    const page = await open(browser, t, report("html", synthesize(`sample 9 ${"a;".repeat(50)}leaf`)));
    assert.equal((await tooltipAt(page, 0.5, 19))[0], "leaf");
});

test("a comparison has verdicts, and colours only the stacks that changed", async (t) => {
    const common = "sample 900 main;side;grew\n";
    const old = synthesize(
        `${common}sample 1000 main;grew\nsample 1000 main;steady\nsample 800 main;dropped`,
    );
    const latest = synthesize(`${common}sample 4000 main;grew\nsample 1020 main;steady`);
    const page = await open(browser, t, report("html", "--diff", old, latest));
    assert.deepEqual(await column(page, "Verdict"), { grew: "more", dropped: "gone", steady: "same" });
    assert.equal((await column(page, "Change")).grew, "+3 s");
    assert.equal(await colourAt(page, 0.5, 2), "#f4796b");
    assert.equal(await colourAt(page, 0.8, 2), "#dfe2e7");
    assert.equal(await colourAt(page, 0.95, 3), "#dfe2e7");
    assert.match(
        (await tooltipAt(page, 0.5, 2)).join(),
        /^grew,This frame: 1 s → 4 s per run.*1.9 s → 4.9 s/,
    );
    await page.getByRole("gridcell", { name: "dropped" }).click();
    assert.equal(await page.getAttribute("#sides [value='0']", "aria-pressed"), "true");
    assert.equal(await colourAt(page, 0.95, 2), "#62a8ee");
});
