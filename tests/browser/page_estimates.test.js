// The HTML page of a modelled recording.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { column, tooltipAt } from "./reading.js";
import { launch, open, report, run, synthesize } from "./support.js";

const browser = await launch();
after(() => browser.close());

/** LL has no number where small runs, and branches has none anywhere. */
function bursts(scale) {
    const lines = ["event L1 modelled", "event LL modelled", "event branches modelled", "stacks"];
    for (let burst = 0; burst < 50; burst++) {
        const [name, gap] = burst % 5 ? ["big", 0] : ["small", 1];
        lines.push(`burst 10 0 ${gap} 2`, "use 0", `sample ${scale * (900 + 7 * burst)} main;${name}`);
        lines.push("use 1", `sample ${gap ? 5 : 500} main;${name}`, "use 2", "sample 9 main");
    }
    return synthesize(lines.join("\n"));
}

test("estimates have prep's intervals, and no number where prep has none", async (t) => {
    const recording = bursts(1);
    const page = await open(browser, t, report("html", recording));
    assert.match(await page.innerText("#facts"), /Counts\s+estimated/);
    assert.ok(await page.isVisible("#timeline"));
    const { rows } = JSON.parse(run("prep", ["-l", "--format", "json", recording]));
    const [percent, low] = ["percent", "low"].map((key) => rows[0][key][0]);
    const share = `${percent.toFixed(2)}%\u00a0±${(percent - low).toFixed(1)}`;
    assert.equal((await column(page, "Self")).big, share);
    assert.ok((await tooltipAt(page, 0.2, 2)).join().includes(share));

    await page.selectOption("#event", "LL");
    assert.equal((await column(page, "Estimate")).big, "20,000");
    await page.selectOption("#event", "branches");
    assert.match(await page.innerText("#facts"), /no\snumber/);
    assert.match(await page.innerText("#notes"), /calls the kernel too often/);
});

test("a comparison gives no verdict where there is no number", async (t) => {
    const page = await open(browser, t, report("html", "--diff", bursts(1), bursts(3)));
    assert.equal((await column(page, "Verdict")).big, "more");
    await page.selectOption("#event", "branches");
    assert.match(await page.innerText("#facts"), /no\snumber[^]*Verdict\s+unknown/);
});
