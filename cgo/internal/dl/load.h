#ifndef LINKTEST_LOAD_H
#define LINKTEST_LOAD_H

#include <signal.h>
#include <stddef.h>

/* Returns a handle and writes the file's path, or returns NULL and writes why. */
void *lt_dl_open(const char *name, char *text, size_t bytes);

struct lt_dl_signals {
    struct sigaction actions[NSIG];
};

void lt_dl_save(struct lt_dl_signals *);
void lt_dl_restore(const struct lt_dl_signals *);

#endif
