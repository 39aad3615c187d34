/* Writes a made-up recording from a script. Images have stored names, so no binary is needed. A line is a
 * command and its words; \xNN in a word is that byte. Everything has a default: "sample 5 f" is a script.
 *
 * Before a run's first sample:
 *     event NAME [period=N] [hz=N] [generic=NAME] [cpus=LIST] [simulated|modelled] [denied] [skids]
 *                             the default is cpu-clock at 1000 Hz
 *     mode command|attached|system
 *     stacks                  samples are whole stacks even if they have one frame
 *     pair ID NUMBER          for this run alone
 *     ring BYTES              only in the first run
 * At any point, for the samples that follow:
 *     thread PID TID NAME APPLICATION [CGROUP]
 *                             the application "-" is a kernel thread, and "idle" an idle CPU
 *     cpu N | use EVENT_INDEX | weight N | time MICROSECONDS | step MICROSECONDS (default 1000)
 *     process PARENT START_US END_US COMMAND        describes the thread's process
 *     wait STATE [short|unread|unsampled] [idle] [continues] [holder TID NAME] [OBJECT]
 *                             for the event wall-clock; "wait running" goes back to the default
 *     object KIND [NAME [IMAGE SIZE]] | object heap [STACK] | object none
 *     data OFFSET LATENCY LEVEL
 *     burst CPU_MS [GAP...]   starts the next burst, with an enum burst_gap for each event
 *     end N                   enum stack_end; 0 goes back to the default
 *     sample COUNT STACK      COUNT samples, each a step later; simulated or modelled, one row for them all
 * For the run as a whole:
 *     wall MS | user MS | system MS | lost N | throttles N | note TEXT | unfinished
 *     exit N | killed SIGNAL | interrupted | partial | memory BYTES [bound]      for this run alone
 *     run                     ends this run and starts another, with the same settings
 *
 * A STACK is the rest of the line: frames from the outermost, between semicolons. A frame is
 * [IMAGE`]FUNCTION[+OFFSET], in the image of the frame before it, or else the thread's application. The
 * function ? has no name. The image vmlinux is the kernel. If a run's first sample has two frames or more,
 * the run has stacks. Run N starts N - 1 hours after 2020-01-01 00:00:00 UTC. A FUNCTION of the form
 * NAME@@FILE:LINE is defined at that line, and its OFFSET counts lines from there. The image [python] holds
 * script frames, and the function "unread" is the frame that says that they were not read. */
#pragma once

#include "base/error.h"

#define SCRIPT_START_UNIX_US UINT64_C(1577836800000000)

MUST_CHECK struct error *script_record(const char *path, const char *script);
