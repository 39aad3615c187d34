import java.util.*;
import java.util.stream.*;

/** Groups and sorts with streams for the given number of milliseconds of CPU time. */
public class Shop {
    record Sale(int customer, String item, long cents) {}

    static long tally(List<Sale> sales) {
        Map<String, Long> byItem =
            sales.stream().collect(Collectors.groupingBy(Sale::item, Collectors.summingLong(Sale::cents)));
        return byItem.size()
            + sales.stream().sorted(Comparator.comparingLong(Sale::cents)).limit(10).mapToLong(Sale::cents).sum();
    }

    public static void main(String[] arguments) {
        Random random = new Random(1);
        List<Sale> sales = new ArrayList<>();
        for (int i = 0; i < 20000; i++)
            sales.add(new Sale(i, "item" + random.nextInt(500), random.nextInt(100000)));
        var clock = java.lang.management.ManagementFactory.getThreadMXBean();
        long sum = 0;
        while (clock.getCurrentThreadCpuTime() < Long.parseLong(arguments[0]) * 1000000)
            sum += tally(sales);
        System.out.println(sum);
    }
}
