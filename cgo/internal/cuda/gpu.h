#ifndef LINKTEST_CUDA_GPU_H
#define LINKTEST_CUDA_GPU_H

#include "dl.h"
#include "driver.h"
#include "transport.h"

#include <stdbool.h>

/* The driver, and once lt_gpu_allocate has succeeded, a region on one GPU. */
struct lt_gpu {
    struct {
        LT_CUDA_FUNCTIONS(LT_DL_FIELD)
    } api;
    CUcontext context;
    struct lt_region region;
    char error[LT_ERROR_BYTES];
};

/* Calls the driver. It gives LT_OK, or LT_ERROR with the cause in the array `error`. */
#define LT_GPU_CALL(gpu, error, function, ...)                                                               \
    lt_gpu_check(gpu, error, #function, (gpu)->api.function(__VA_ARGS__))

int lt_gpu_check(const struct lt_gpu *, char error[LT_ERROR_BYTES], const char *call, unsigned result);

const char *lt_gpu_functions(void);
int lt_gpu_start(struct lt_gpu *, int *version, int *count);
int lt_gpu_describe(struct lt_gpu *, int ordinal, char *name, char *pci, int bytes);

/* Leaves the GPU's primary context current on the thread, where CUDA-aware libraries look for it. */
int lt_gpu_allocate(struct lt_gpu *, int ordinal, size_t bytes);
int lt_gpu_make_current(struct lt_gpu *);
int lt_gpu_write(struct lt_gpu *, size_t offset, const void *from, size_t bytes);
int lt_gpu_read(struct lt_gpu *, size_t offset, void *to, size_t bytes);

/* Makes a dma-buf of the region, given cuMemGetHandleForAddressRange. */
int lt_gpu_export(struct lt_gpu *, void *function, bool over_pcie, int *fd);
void lt_gpu_free(struct lt_gpu *);

/* Copies between pinned host memory and a GPU, apart from the buffers of messages. */
struct lt_copies {
    size_t bytes;
    void *host;
    CUdeviceptr device;
    CUstream stream;
    CUevent start, end;
};

/* Fills in a structure that has only its bytes. Closing must follow, even if it fails. */
int lt_copies_open(struct lt_gpu *, struct lt_copies *);
int lt_copies_start(struct lt_gpu *, struct lt_copies *, bool to_gpu, int count);

/* Sets milliseconds to how long the copies took by the GPU's clock, or to -1 while they run. */
int lt_copies_poll(struct lt_gpu *, struct lt_copies *, float *milliseconds);
void lt_copies_close(struct lt_gpu *, struct lt_copies *);

/* The endpoint of mode cuda. It passes its notes over an endpoint of mode shm. */
struct lt_endpoint *lt_cuda_new(struct lt_gpu *, struct lt_endpoint *notes);
int lt_cuda_open(struct lt_endpoint *);
void lt_cuda_close(struct lt_endpoint *);

#endif
