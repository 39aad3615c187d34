// An HTTP server that calls C, and its own clients. They run for the given number of milliseconds of CPU time.
package main

/*
#include <stdlib.h>
#include <string.h>

__attribute__((noinline)) static unsigned mix(const char *bytes, int size) {
	unsigned sum = 0;
	for (int i = 0; i < size; i++)
		sum = sum * 31 + bytes[i] + sum % 7;
	return sum;
}

unsigned checksum(int size) {
	char *bytes = calloc(size, 1);
	unsigned sum = mix(bytes, size);
	free(bytes);
	return sum;
}
*/
import "C"

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"sort"
	"strconv"
	"sync"
	"syscall"
	"time"
)

type sale struct {
	Item  string
	Cents int
}

func discount(cents int) int {
	return (cents*31 + 7) % 100003 // the hot line
}

//go:noinline
func price(cents int) int {
	for i := 0; i < 200; i++ {
		cents = discount(cents)
	}
	return cents
}

//go:noinline
func seal() int {
	return int(C.checksum(50000))
}

func handle(response http.ResponseWriter, _ *http.Request) {
	var sales []sale
	for i := 0; i < 300; i++ {
		sales = append(sales, sale{"item" + strconv.Itoa(i), price(i)})
	}
	sort.Slice(sales, func(i, j int) bool { return sales[i].Cents < sales[j].Cents })
	json.NewEncoder(response).Encode(append(sales, sale{"seal", seal()}))
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func main() {
	milliseconds, _ := strconv.Atoi(os.Args[1])
	server := httptest.NewServer(http.HandlerFunc(handle))
	var clients sync.WaitGroup
	for i := 0; i < 4; i++ {
		clients.Add(1)
		go func() {
			defer clients.Done()
			for cpuTime() < time.Duration(milliseconds)*time.Millisecond {
				response, err := http.Get(server.URL)
				if err != nil {
					panic(err)
				}
				io.Copy(io.Discard, response.Body)
				response.Body.Close()
			}
		}()
	}
	clients.Wait()
}
