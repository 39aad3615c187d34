// Groups, sorts and parses for the given number of milliseconds of CPU time.
"use strict";

function price(sale) {
    let cents = sale.cents;
    for (let i = 0; i < 200; i++) cents = (cents * 31 + i) % 100003;
    return cents;
}

function tally(sales) {
    const byItem = new Map();
    for (const sale of sales) byItem.set(sale.item, (byItem.get(sale.item) ?? 0) + price(sale));
    const best = [...byItem].sort((left, right) => right[1] - left[1]);
    return JSON.parse(JSON.stringify(best)).filter(([item]) => /[05]$/.test(item)).length;
}

function main(milliseconds) {
    const sales = Array.from({ length: 2000 }, (_, i) => ({ item: `item${i % 500}`, cents: i }));
    let sum = 0;
    while (process.cpuUsage().user < milliseconds * 1000) sum += tally(sales);
    console.log(sum);
}

main(Number(process.argv[2]));
