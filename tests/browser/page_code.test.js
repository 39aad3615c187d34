// The page's lines and instructions, for the example program.
import assert from "node:assert/strict";
import { readFileSync, renameSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { clickRow, isInSight, press, table } from "./reading.js";
import { FOLDER, launch, open, report, ROOT, run } from "./support.js";

const browser = await launch();
after(() => browser.close());

const sourcePath = join(FOLDER, "matmul.c");
const source = readFileSync(join(ROOT, "examples/matmul.c"), "latin1");
const oddComment = " /* </script><b> \xe9 */";
writeFileSync(sourcePath, source.replace("b[k][j];", `$&${oddComment}`), "latin1");
run("gcc", ["-O2", "-g", "-o", "matmul", "matmul.c"]);
// With no copies kept, the page depends on the source as it is now.
run("prec", ["-g", "--images-size", "0", "./matmul"]);
const example = report("html");
const tomorrow = new Date(Date.now() + 86400e3);
utimesSync(sourcePath, tomorrow, tomorrow);
const edited = report("html");
renameSync(sourcePath, join(FOLDER, "moved.c"));
const bare = report("html", "--objdump", "./no-objdump");

test("source and assembly have heat, and counts that add up to the function's", async (t) => {
    const page = await open(browser, t, example);
    const samplesListed = async () => {
        const cells = await page.locator("#code tr > td.samples:nth-child(2)").allTextContents();
        return cells.reduce((sum, text) => sum + Number(text.replaceAll(",", "")), 0);
    };
    const samples = Number((await table(page))[0].Samples.replaceAll(",", ""));
    assert.equal(await page.innerText("#code-title"), "mat_mul");
    assert.match(await page.innerText("#code"), /c\[i\]\[j\] \+= .*<\/script><b> \uFFFD/);
    assert.match(await page.innerText("#code .hottest >> nth=0"), /k/);
    assert.equal(await samplesListed(), samples);
    await press(page, "Assembly");
    assert.match(await page.innerText("#code"), /mul|mla|madd/);
    assert.equal(await samplesListed(), samples);
    await press(page, "Source");
    await clickRow(page, "main");
    assert.match(await page.innerText("#code .hottest >> nth=0"), /mat_mul\(/);
});

test("the hottest lines are prep's, and lead to their source", async (t) => {
    const page = await open(browser, t, example);
    const [hottest] = JSON.parse(run("prep", ["--lines", "--format", "json"])).rows;
    await clickRow(page, "main");
    await press(page, "Lines");
    const [first] = await table(page);
    assert.equal(first.Self, `${hottest.percent[0].toFixed(2)}%`);
    await clickRow(page, first.Line);
    assert.equal(await page.innerText("#code-title"), "mat_mul");
    assert.ok((await page.innerText("#source .linked")).includes(first.Source));
});

test("side by side, a line marks its instructions, and an instruction its line", async (t) => {
    const page = await open(browser, t, example);
    await press(page, "Both");
    const [left, right] = await Promise.all(
        ["#source", "#assembly"].map((id) => page.locator(id).boundingBox()),
    );
    assert.ok(left.y === right.y && left.x + left.width <= right.x + 1);
    await page.locator("#source tr", { hasText: "</script>" }).click();
    assert.match((await page.locator("#assembly .linked").allTextContents()).join(), /mul|mla|madd/);
    await page.locator("#assembly tr[data-line]:not(.linked):visible").first().click();
    assert.doesNotMatch(await page.innerText("#source .linked"), /<\/script>/);
});

test("a warning about the source stays in sight", async (t) => {
    const changed = await open(browser, t, edited);
    await changed.locator("#source").evaluate((pane) => pane.scrollTo(0, pane.scrollHeight));
    assert.match(await changed.innerText("#code .warning"), /newer than the binary/);
    assert.ok(await isInSight(changed, "#code", ".warning"));
    const missing = await open(browser, t, bare);
    assert.match(await missing.innerText("#code .warning"), /--search-dirs/);
    assert.ok(await isInSight(missing, "#code", ".warning"));
    await press(missing, "Assembly");
    assert.match(await missing.innerText("#code"), /no-objdump/);
});
