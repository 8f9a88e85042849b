#define _GNU_SOURCE
#include "load.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

void *lt_dl_open(const char *name, char *text, size_t bytes) {
    /* Global, because a library's plug-ins may expect to find its symbols. */
    void *handle = dlopen(name, RTLD_NOW | RTLD_GLOBAL);
    struct link_map *map;
    if (!handle)
        snprintf(text, bytes, "%s", dlerror());
    else
        snprintf(text, bytes, "%s", dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : name);
    return handle;
}

void lt_dl_save(struct lt_dl_signals *signals) {
    for (int number = 1; number < NSIG; number++)
        sigaction(number, NULL, &signals->actions[number]);
}

void lt_dl_restore(const struct lt_dl_signals *signals) {
    for (int number = 1; number < NSIG; number++) {
        const struct sigaction *saved = &signals->actions[number];
        struct sigaction now;
        if (sigaction(number, NULL, &now) == 0 &&
            (now.sa_sigaction != saved->sa_sigaction || now.sa_flags != saved->sa_flags))
            sigaction(number, saved, NULL);
    }
}
