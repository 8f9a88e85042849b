#include "stops.h"

#include <signal.h>
#include <stddef.h>

static unsigned count;

static void continued(int signal) {
    (void)signal;
    __atomic_fetch_add(&count, 1, __ATOMIC_RELAXED);
}

void stops_watch(void) {
    /* Go's threads need SA_ONSTACK. */
    struct sigaction action = {.sa_handler = continued, .sa_flags = SA_ONSTACK | SA_RESTART};
    sigaction(SIGCONT, &action, NULL);
}

unsigned stops_count(void) {
    return __atomic_load_n(&count, __ATOMIC_RELAXED);
}
