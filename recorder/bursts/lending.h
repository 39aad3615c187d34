/* Lends the replay helper the files that a paused thread is about to read, so that a burst goes on through
 * those reads. The helper gets the program's own open file, and so can read only what the program could. */
#pragma once

#include "recorder/host/raw_sample.h"

/* Answers a worker's questions about one burst. False if it stops answering, or asks for too many files. */
bool lending_serve(int socket, struct task_id task);
