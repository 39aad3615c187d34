/* Where a recording's file goes. A new one is written under a draft name and takes the place of the
 * earlier recording only at the commit, so that a failed start changes nothing. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

#define DEFAULT_SESSION_FOLDER "prec_data"

struct session_options {
    const char *folder, *name, *output; /* each may be NULL */
    bool append;
    bool keeps_previous; /* current.prec is replaced, and does not become previous.prec */
};

struct session {
    char *path; /* as the user would type it */
    int fd;     /* locked against other recorders */
    int folder_fd;
    char *name, *images_name; /* in the folder */
    bool is_appending;        /* fd is an earlier recording */

    char *draft_name; /* NULL once committed */
    int earlier_fd;
    bool rotates;
};

/* Close the session also after an error. Messages do not name the file. */
MUST_CHECK struct error *session_open(struct session *session, const struct session_options *options);

/* Puts the file in its place. In a session folder, current.prec and its images become previous.prec;
 * any other earlier recording is deleted. Does nothing the second time. */
MUST_CHECK struct error *session_commit(struct session *session);

/* Deletes a draft. */
void session_close(struct session *session);
