/* A stand-in for libcuda.so.1, for testing without a GPU. It shows that linktest's logic is sound,
 * not that a real driver agrees. It is strict where a mistake would otherwise pass:
 *
 *   - the processor cannot touch device memory, and copies are checked against its bounds;
 *   - a call without a current context fails;
 *   - an asynchronous copy happens only after its event has been asked for several times;
 *   - a handle opens once at a time, and not in the process that made it.
 *
 * CUDA_DOUBLE_GPUS is the number of GPUs (2). CUDA_DOUBLE_FAIL names a function that fails.
 * CUDA_DOUBLE_MAPPED makes device memory ordinary, so that an adapter can register it.
 * CUDA_DOUBLE_PCI lists the GPUs' addresses. CUDA_DOUBLE_RATE is the GB/s that its events give copies
 * from pinned memory (55); those to it get a tenth less. With CUDA_DOUBLE_DAMAGE these lose their last byte.
 */
#define _GNU_SOURCE
#include "driver.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { OK, INVALID_VALUE, OUT_OF_MEMORY, NO_DEVICE = 100, INVALID_CONTEXT = 201, UNSUPPORTED = 801 };
enum { QUEUE = 64, SLOW_QUERIES = 3 };
enum {
    MAX_GPUS = 8,
    PARTNER = MAX_GPUS,
    SECOND,
    REGIONS
}; /* a region on each GPU, one of a partner, one more */

static struct region {
    char *device, *backing;
    size_t bytes;
    int pid, fd;
} regions[REGIONS];

struct CUstream_st {
    struct {
        char *to, *from;
        size_t bytes;
    } copies[QUEUE];
    uint64_t queued, done;
    double milliseconds;
};

struct CUevent_st {
    CUstream stream;
    uint64_t after;
    int queries;
    double milliseconds;
};

static __thread CUcontext current;
static void *pinned;

#define ENTER()                                                                                              \
    if (!current)                                                                                            \
        return INVALID_CONTEXT;                                                                              \
    if (getenv("CUDA_DOUBLE_FAIL") && strcmp(getenv("CUDA_DOUBLE_FAIL"), __func__) == 0)                     \
    return UNSUPPORTED

static int gpus(void) {
    return getenv("CUDA_DOUBLE_GPUS") ? atoi(getenv("CUDA_DOUBLE_GPUS")) : 2;
}

static int gpu(void) {
    return ((uintptr_t)current - 1) % MAX_GPUS;
}

static char *backing(CUdeviceptr at, size_t bytes) {
    for (struct region *r = regions; r < regions + REGIONS; r++)
        if (at >= (uintptr_t)r->device && at + bytes <= (uintptr_t)r->device + r->bytes)
            return r->backing + (at - (uintptr_t)r->device);
    return NULL;
}

static unsigned map(struct region *r, struct region as, int fd, CUdeviceptr *at) {
    int access = getenv("CUDA_DOUBLE_MAPPED") ? PROT_READ | PROT_WRITE : PROT_NONE;
    as.backing = mmap(NULL, as.bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    as.device = mmap(NULL, as.bytes, access, MAP_SHARED, fd, 0);
    if (r->device || as.backing == MAP_FAILED || as.device == MAP_FAILED)
        return OUT_OF_MEMORY;
    *r = as;
    *at = (uintptr_t)r->device;
    return OK;
}

static unsigned unmap(struct region *r, CUdeviceptr at) {
    if (at != (uintptr_t)r->device)
        return INVALID_VALUE;
    munmap(r->device, r->bytes);
    munmap(r->backing, r->bytes);
    *r = (struct region){0};
    return OK;
}

static unsigned copy(void *to, const void *from, size_t bytes) {
    return to && from ? (memcpy(to, from, bytes), OK) : INVALID_VALUE;
}

static void run(CUstream stream, uint64_t until) {
    for (; stream->done < until; stream->done++) {
        unsigned i = stream->done % QUEUE;
        memcpy(stream->copies[i].to, stream->copies[i].from, stream->copies[i].bytes);
    }
}

unsigned cuInit(unsigned flags) {
    return gpus() ? OK : NO_DEVICE;
}

unsigned cuDriverGetVersion(int *version) {
    *version = 12040;
    return OK;
}

unsigned cuGetErrorString(unsigned result, const char **text) {
    *text = result == NO_DEVICE ? "no CUDA-capable device is detected" : "refused by the double";
    return OK;
}

unsigned cuDeviceGetCount(int *count) {
    *count = gpus();
    return OK;
}

unsigned cuDeviceGet(CUdevice *device, int ordinal) {
    *device = ordinal;
    return ordinal < gpus() ? OK : INVALID_VALUE;
}

unsigned cuDeviceGetName(char *name, int bytes, CUdevice device) {
    snprintf(name, bytes, "Double");
    return OK;
}

unsigned cuDeviceGetPCIBusId(char *id, int bytes, CUdevice device) {
    const char *list = getenv("CUDA_DOUBLE_PCI");
    if (list)
        snprintf(id, bytes, "%.12s", list + device * sizeof "0000:00:00.0");
    else
        snprintf(id, bytes, "FFFF:%02X:00.0", device);
    return OK;
}

unsigned cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    *context = (CUcontext)(uintptr_t)(device + 1);
    return OK;
}

unsigned cuCtxSetCurrent(CUcontext context) {
    current = context;
    return OK;
}

unsigned cuMemAlloc_v2(CUdeviceptr *at, size_t bytes) {
    ENTER();
    int fd = memfd_create("gpu", MFD_CLOEXEC);
    if (fd < 0 || ftruncate(fd, bytes))
        return OUT_OF_MEMORY;
    return map(&regions[regions[gpu()].device ? SECOND : gpu()],
               (struct region){.bytes = bytes, .pid = getpid(), .fd = fd}, fd, at);
}

unsigned cuMemFree_v2(CUdeviceptr at) {
    ENTER();
    struct region *r = &regions[at == (uintptr_t)regions[SECOND].device ? SECOND : gpu()];
    close(r->fd);
    return unmap(r, at);
}

unsigned cuPointerSetAttribute(const void *value, unsigned attribute, CUdeviceptr at) {
    ENTER();
    return backing(at, 1) ? OK : INVALID_VALUE;
}

unsigned cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t bytes) {
    ENTER();
    return copy(backing(to, bytes), from, bytes);
}

unsigned cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t bytes) {
    ENTER();
    return copy(to, backing(from, bytes), bytes);
}

static unsigned enqueue(CUstream stream, char *to, char *from, size_t bytes) {
    if (!to || !from || stream->queued - stream->done == QUEUE)
        return INVALID_VALUE;
    unsigned i = stream->queued++ % QUEUE;
    stream->copies[i].to = to;
    stream->copies[i].from = from;
    stream->copies[i].bytes = bytes;
    return OK;
}

unsigned cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    ENTER();
    return enqueue(stream, backing(to, bytes), backing(from, bytes), bytes);
}

unsigned cuMemHostAlloc(void **at, size_t bytes, unsigned flags) {
    ENTER();
    return (*at = pinned = malloc(bytes)) ? OK : OUT_OF_MEMORY;
}

unsigned cuMemFreeHost(void *at) {
    ENTER();
    free(at);
    return OK;
}

/* A copy like the one before it takes its time, and moves nothing. */
static unsigned enqueue_timed(CUstream stream, char *to, char *from, size_t bytes, double share) {
    const char *rate = getenv("CUDA_DOUBLE_RATE");
    stream->milliseconds += bytes / (share * (rate ? atof(rate) : 55) * 1e6);
    if (stream->queued && stream->copies[(stream->queued - 1) % QUEUE].to == to)
        return OK;
    return enqueue(stream, to, from, bytes);
}

unsigned cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
    ENTER();
    return enqueue_timed(stream, backing(to, bytes), from == pinned ? pinned : NULL, bytes, 1);
}

unsigned cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    ENTER();
    bytes -= getenv("CUDA_DOUBLE_DAMAGE") != NULL;
    return enqueue_timed(stream, to == pinned ? pinned : NULL, backing(from, bytes), bytes, 0.9);
}

/* The descriptor tells a stand-in for an adapter how the memory was to be mapped: by its offset. */
unsigned cuMemGetHandleForAddressRange(void *handle, CUdeviceptr at, size_t bytes, unsigned type,
                                       unsigned long long flags) {
    ENTER();
    if (!backing(at, bytes) || (*(int *)handle = memfd_create("dma-buf", MFD_CLOEXEC)) < 0)
        return INVALID_VALUE;
    lseek(*(int *)handle, flags, SEEK_SET);
    return OK;
}

/* This is not the driver's: it lets other stand-ins know device memory. */
int double_on_gpu(const void *at) {
    return backing((uintptr_t)at, 1) != NULL;
}

unsigned cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr at) {
    ENTER();
    memcpy(handle, &regions[gpu()], sizeof *regions);
    return at == (uintptr_t)regions[gpu()].device ? OK : INVALID_VALUE;
}

unsigned cuIpcOpenMemHandle_v2(CUdeviceptr *at, CUipcMemHandle handle, unsigned flags) {
    ENTER();
    struct region theirs;
    char path[64];
    memcpy(&theirs, &handle, sizeof theirs);
    snprintf(path, sizeof path, "/proc/%d/fd/%d", theirs.pid, theirs.fd);
    int fd =
        theirs.pid == getpid() || flags != LT_CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS ? -1 : open(path, O_RDWR);
    if (fd < 0)
        return INVALID_VALUE;
    unsigned result = map(&regions[PARTNER], theirs, fd, at);
    close(fd);
    return result;
}

unsigned cuIpcCloseMemHandle(CUdeviceptr at) {
    ENTER();
    return unmap(&regions[PARTNER], at);
}

unsigned cuStreamCreate(CUstream *stream, unsigned flags) {
    ENTER();
    return (*stream = calloc(1, sizeof **stream)) ? OK : OUT_OF_MEMORY;
}

unsigned cuStreamSynchronize(CUstream stream) {
    ENTER();
    if (stream)
        run(stream, stream->queued);
    return OK;
}

unsigned cuStreamDestroy_v2(CUstream stream) {
    free(stream);
    return OK;
}

unsigned cuEventCreate(CUevent *event, unsigned flags) {
    ENTER();
    return (*event = calloc(1, sizeof **event)) ? OK : OUT_OF_MEMORY;
}

unsigned cuEventRecord(CUevent event, CUstream stream) {
    ENTER();
    *event = (struct CUevent_st){stream, stream->queued, 0, stream->milliseconds};
    return OK;
}

unsigned cuEventQuery(CUevent event) {
    ENTER();
    if (event->queries++ < SLOW_QUERIES)
        return LT_CUDA_ERROR_NOT_READY;
    run(event->stream, event->after);
    return OK;
}

unsigned cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
    ENTER();
    *milliseconds = end->milliseconds - start->milliseconds;
    return end->stream->done < end->after ? LT_CUDA_ERROR_NOT_READY : OK;
}

unsigned cuEventDestroy_v2(CUevent event) {
    free(event);
    return OK;
}
