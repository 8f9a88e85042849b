#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>

/* After every system call, the Go runtime's monitor thread wakes each 20 us for a while, and takes that time
 * from a rank that is measuring. A thread inherits its timer slack, so the only moment to make the monitor
 * sleep longer is when it is created. It is the first thread that the runtime creates, and the linker sends
 * that call here.
 *
 * The monitor is what lets other goroutines run beside the timed loop, so a rank hears of an abort two slacks
 * late. */
enum {
    MONITOR_SLACK = 25000000, /* ns */
    WORKER_SLACK = 4000000,   /* for the other threads of a worker, except the one that measures */
};

int __real_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *),
                          void *argument);

/* The launcher's workers run with one processor. With more, the scheduler has short sleeps of its own. */
static int is_worker(void) {
    return getenv("LINKTEST_CONTACT") != NULL;
}

static int is_rank(void) {
    return is_worker() || getenv("PMIX_RANK") || getenv("PMI_RANK") || getenv("OMPI_COMM_WORLD_RANK") ||
           getenv("SLURM_STEP_ID");
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *),
                          void *argument) {
    static int monitor_exists; /* is set while there is one thread */
    if (monitor_exists)
        return __real_pthread_create(thread, attributes, start, argument);
    monitor_exists = 1;
    if (is_rank())
        prctl(PR_SET_TIMERSLACK, (unsigned long)MONITOR_SLACK);
    int error = __real_pthread_create(thread, attributes, start, argument);
    prctl(PR_SET_TIMERSLACK, is_worker() ? (unsigned long)WORKER_SLACK : 0UL); /* 0 is the default */
    return error;
}
