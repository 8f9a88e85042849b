/*
 * The part of MPI that is used, in a form that fits all three ABIs.
 *
 * A handle is a pointer in Open MPI and the standard ABI, and an int in MPICH. Either
 * travels in one register, so one prototype serves. A request gets room for the larger.
 */
#ifndef LINKTEST_MPI_API_H
#define LINKTEST_MPI_API_H

#include <stdbool.h>
#include <stdint.h>

typedef uintptr_t lt_handle;

enum { LT_MPI_VERSION_BYTES = 8192, LT_MPI_ERROR_BYTES = 512 };

#define LT_MPI_FUNCTIONS(X)                                                                                  \
    X(MPI_Get_library_version, char *text, int *length)                                                      \
    X(MPI_Error_string, int code, char *text, int *length)                                                   \
    X(MPI_Initialized, int *flag)                                                                            \
    X(MPI_Finalized, int *flag)                                                                              \
    X(MPI_Init, int *argc, char ***argv)                                                                     \
    X(MPI_Finalize, void)                                                                                    \
    X(MPI_Comm_set_errhandler, lt_handle world, lt_handle handler)                                           \
    X(MPI_Comm_rank, lt_handle world, int *rank)                                                             \
    X(MPI_Comm_size, lt_handle world, int *size)                                                             \
    X(MPI_Bcast, void *buffer, int count, lt_handle type, int root, lt_handle world)                         \
    X(MPI_Alltoall, const void *from, int count, lt_handle type, void *to, int to_count, lt_handle to_type,  \
      lt_handle world)                                                                                       \
    X(MPI_Allreduce, const void *from, void *to, int count, lt_handle type, lt_handle op, lt_handle world)   \
    X(MPI_Isend, const void *buffer, int count, lt_handle type, int peer, int tag, lt_handle world,          \
      void *request)                                                                                         \
    X(MPI_Irecv, void *buffer, int count, lt_handle type, int peer, int tag, lt_handle world, void *request) \
    X(MPI_Iprobe, int peer, int tag, lt_handle world, int *flag, lt_handle status)                           \
    X(MPI_Test, void *request, int *flag, lt_handle status)                                                  \
    X(MPI_Request_get_status, lt_handle request, int *flag, lt_handle status)                                \
    X(MPI_Cancel, void *request)                                                                             \
    X(MPI_Request_free, void *request)

#define LT_MPI_FIELD(name, ...) int (*name)(__VA_ARGS__);
#define LT_MPI_NAME(name, ...) #name " "
#define LT_MPI_NAMES LT_MPI_FUNCTIONS(LT_MPI_NAME)

struct lt_mpi {
    LT_MPI_FUNCTIONS(LT_MPI_FIELD)
    lt_handle world, byte, integer, sum, errors_return, status_ignore;
    bool int_handles;
    bool (*set_yield)(
        bool); /* Open MPI's switch for yielding when idle, which returns the old state; or NULL */
};

#endif
