/* Linked on top of MPICH, this makes the worst of a receive that cannot be cancelled. A rank's first
 * receive of a page never completes. Once it is given up, its buffer is overwritten again and again. */
#include <mpi.h>
#include <pthread.h>
#include <unistd.h>

enum { PAGE = 4096, UNUSED_TAG = 32767 };

static volatile char *stuck;

static void *overwrite(void *unused) {
    for (;; usleep(50))
        stuck[7]++;
    return unused;
}

int MPI_Irecv(void *buffer, int count, MPI_Datatype type, int source, int tag, MPI_Comm world,
              MPI_Request *request) {
    if (count == PAGE && !stuck) {
        stuck = buffer;
        tag = UNUSED_TAG;
    }
    return PMPI_Irecv(buffer, count, type, source, tag, world, request);
}

int MPI_Cancel(MPI_Request *request) {
    static int refused;
    if (!stuck || refused++)
        return PMPI_Cancel(request);
    pthread_t thread;
    return pthread_create(&thread, NULL, overwrite, NULL);
}
