#include <stdlib.h>
#include <sys/prctl.h>

/* After every system call, the Go runtime's monitor thread wakes each 20 us for a while, and takes
 * that time from a rank that is measuring. A thread inherits its timer slack, so this is the only
 * moment to make the monitor sleep longer: before the runtime starts. Pin restores the rank's own.
 *
 * Only the launcher's workers are so treated. They run with one processor; with more, the
 * scheduler has short sleeps of its own. */
__attribute__((constructor)) static void slacken(void) {
    if (getenv("LINKTEST_CONTACT"))
        prctl(PR_SET_TIMERSLACK, 4000000UL);
}
