#!/usr/bin/env bats
# Native code that C compilers did not leave as it is: OCaml, hand-written assembly and BOLT.

load languages

@test "OCaml's names read as OCaml writes them" {
    needs ocamlopt
    cat >shop.ml <<'END'
let[@inline never] tally n =
  let sum = ref 0 in
  for i = 1 to n do sum := (!sum * 31 + i) mod 100003 done;
  !sum
let () = List.iter (fun n -> print_int (tally n)) [ 20000000; 20000001 ]
END
    ocamlopt -g shop.ml -o shop
    record -g ./shop
    between "$(share Shop.tally)" 90 100
    mostly '^_start;.*;Shop.entry;Stdlib.List.iter;Shop.fun_[0-9]+;Shop.tally$'
    contains "$(rows --demangle none)" camlShop
}

@test "GMP's assembly, which has no tables, leads to its true callers" {
    cat >power.c <<'END'
#include <gmp.h>
__attribute__((noinline)) void power(mpz_t x) { mpz_ui_pow_ui(x, 3, 60000000); __asm__ volatile(""); }
int main(void) { mpz_t x; mpz_init(x); power(x); return 0; }
END
    gcc -O2 -g -o power power.c -lgmp || skip "libgmp-dev is not installed"
    record -g ./power
    between "$(stack_share '^_start;.*;main;power;(__gmpz_ui_pow_ui;)?__gmpz_n_pow_ui;')" 97 100
    # Only the mpz layer calls the mpn layer.
    equals "$(stack_share ';(main|power);__gmpn_')" 0
}

@test "the functions that BOLT left in place have whole stacks" {
    local bolt
    bolt=$(compgen -c llvm-bolt | grep -E '^llvm-bolt(-[0-9]+)?$' | head -1)
    [[ $bolt ]] || skip "llvm-bolt is not installed"
    cat >program.c <<'END'
__attribute__((noinline)) long spin(long n) { volatile long sum = 0; while (n--) sum += n; return sum; }
__attribute__((noinline)) long middle(long n) { return spin(n) + 1; }
int main(void) { return middle(300000000) == 5; }
END
    gcc -O2 -Wl,--emit-relocs -o program program.c
    "$bolt" program -o bolted --skip-funcs=spin >/dev/null
    record -g ./bolted
    mostly '^_start;.*;main;middle;spin$'

    # Only the tables give the bounds of a function without a symbol, so this shows that they are read.
    local address
    address=$(nm bolted | awk '$3 == "spin" { print $1 }')
    python3 - <<'END'
import struct
image = bytearray(open("bolted", "rb").read())
table, count = struct.unpack_from("<Q", image, 40)[0], struct.unpack_from("<H", image, 60)[0]
for at in range(table + 4, table + 64 * count, 64):
    if image[at] == 2:  # SHT_SYMTAB
        image[at] = 0
open("bolted", "wb").write(image)
END
    record -g ./bolted
    between "$(share "$(printf 'bolted+0x%x' "0x$address")")" 90 100
}
