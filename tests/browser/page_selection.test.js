// Choosing what the page shows: searches, threads, processes, states, focus and own code.
import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { clickRow, colourAt, column, dragRange, press, table, tooltipAt } from "./reading.js";
import { launch, open, report, ROOT, run, STORY, synthesize } from "./support.js";

const browser = await launch();
after(() => browser.close());
const storyRecording = synthesize(STORY);
const story = report("html", storyRecording);
const family = report(
    "html",
    synthesize(`thread 10 10 gcc gcc\nsample 10 main;drive
thread 20 20 first cc1\nsample 40 main;parse\nthread 20 21 second cc1\nsample 30 main;/usr/lib/libc.so.6\`memcpy
thread 20 22 third cc1\nsample 20 main;emit`),
);

test("a search takes an image's name, stray spaces, a glob or a pattern", async (t) => {
    const page = await open(browser, t, story);
    const cases = {
        "libw.so": ["work"],
        "hot ": ["hot"],
        "pa*e": ["parse"],
        "^(hot|read)$": ["hot", "read"],
    };
    for (const [search, names] of Object.entries({ ...cases, "(": [] })) {
        await page.fill("#search", search);
        assert.deepEqual(Object.keys(await column(page, "Self")), names, search);
    }
});

test("a page of part of a recording has the recording's times", async (t) => {
    const page = await open(browser, t, report("html", storyRecording, "time:0.5s..0.9s"));
    await dragRange(page, 0.251, 0.749);
    assert.match(await page.innerText("#selection"), /^0.60\d s to 0.(79|80)\d s/);
});

test("a process or several threads can be selected", async (t) => {
    const page = await open(browser, t, family);
    await page.selectOption("#process", "20");
    assert.match(await page.innerText("#selection"), /^process 20: 90 samples/);
    assert.doesNotMatch(await page.innerText("#lane-names"), /gcc/);
    await press(page, "first");
    await page.getByRole("button", { name: "third" }).click({ modifiers: ["Shift"] });
    assert.deepEqual(await column(page, "Samples"), { parse: "40", emit: "20", main: "0" });
});

test("the threads are one stop for Tab, and the keyboard gets the figures", async (t) => {
    const page = await open(browser, t, family);
    await page.focus("#process");
    for (const key of ["Tab", "ArrowDown", "Space"]) await page.keyboard.press(key);
    assert.match(await page.innerText("#tooltip"), /Thread 21 of cc1 \(20\): 30.00%/);
    assert.match(await page.innerText("#selection"), /^thread 21: 30 samples/);
    await page.keyboard.press("Tab");
    assert.equal(await page.locator("#lane-area:focus").count(), 1);
    for (const key of ["Tab", "Tab", "Tab", "ArrowDown", "ArrowDown"]) await page.keyboard.press(key);
    assert.match(await page.innerText("#tooltip"), /^memcpy\s+100.00%/);
});

test("a program that the command starts is coloured as the program, wherever it is installed", async (t) => {
    run("prec", ["gcc", "-O3", "-funroll-loops", "-c", join(ROOT, "examples/matmul.c")]);
    const page = await open(browser, t, report("html", "lib-image:cc1"));
    assert.match(await page.innerText("#legend"), /program/);
    assert.doesNotMatch(await page.innerText("#legend"), /library/);
});

test("focus keeps the stacks that hold a function", async (t) => {
    const page = await open(browser, t, story);
    await clickRow(page, "work");
    await press(page, "Focus");
    assert.deepEqual(await column(page, "Samples"), { read: "150", _start: "0", main: "0", work: "0" });
    assert.match(await page.innerText("#unfocus"), /Focus on\s*work\s*: 15.00% of all/);
    await page.click("#unfocus");
    assert.equal((await column(page, "Samples")).hot, "650");
});

test("own code is charged with what it calls", async (t) => {
    const script =
        "sample 30 main;copy;/usr/lib/libc.so.6`memcpy\nsample 10 main;copy\nsample 10 main;vmlinux`read";
    const page = await open(browser, t, report("html", synthesize(script)));
    await press(page, "My code");
    assert.deepEqual(await column(page, "Self"), { copy: "80.00%", main: "20.00%" });
});

test("elapsed time has states, and one can be selected", async (t) => {
    const script = `event wall-clock\nwall 1000\nweight 100000000\nstep 100000\nsample 2 main;compute
wait lock table_lock\nsample 5 main;update\nwait disk /var/db/wal\nsample 3 main;commit`;
    const page = await open(browser, t, report("html", synthesize(script)));
    assert.deepEqual(await page.locator("#states button").allTextContents(), [
        "running 20.00%",
        "lock 50.00%",
        "disk 30.00%",
    ]);
    assert.notEqual(await colourAt(page, 0.2, 3), await colourAt(page, 0.7, 3));
    await press(page, /^disk/);
    assert.match(await page.innerText("#selection"), /^disk: 300 ms, 30.00% of all/);
    assert.match((await tooltipAt(page, 0.1, 3))[0], /^\[disk\]$/);
});

test("C++ names are short, and can be told apart", async (t) => {
    const long = "std::basic_string<char, std::char_traits<char>, std::allocator<char> >";
    const script = `sample 3 main;db::Table<${long}>::find(${long} const&) const
sample 1 main;db::Table<${long}>::insert(${long} const&)`;
    const page = await open(browser, t, report("html", synthesize(script)));
    const names = Object.keys(await column(page, "Self"));
    assert.match(names.join(), /^db::Table[^,]{0,5}::find,db::Table[^,]{0,5}::insert,main$/);
    assert.ok((await tooltipAt(page, 0.3, 2)).at(-1).includes(long));
});

test("at 420 px nothing is wider than the window", async (t) => {
    const page = await open(browser, t, family, { viewport: { width: 420, height: 800 } });
    await press(page, "first");
    await press(page, "Both");
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), true);
    assert.ok((await page.locator("#functions td.name").first().boundingBox()).width > 100);
});

test("what is too thin to see is merged, and the totals stay", async (t) => {
    const lines = Array.from({ length: 30000 }, (_, id) => `sample 1 main;many;f${id}`);
    const path = report("html", synthesize(`sample 30000 main;hot\n${lines.join("\n")}`));
    const page = await open(browser, t, path);
    assert.ok(statSync(path).size < 1e6);
    assert.match(await page.innerText("#facts"), /60,000/);
    const rows = await table(page);
    assert.equal(rows.find((row) => row.Function === "hot").Self, "50.00%");
    assert.equal(rows.find((row) => row.Function === "many").Total, "50.00%");
    assert.match((await tooltipAt(page, 0.75, 3)).join(), /^\[.*thin.*\],50.00%/);
});
