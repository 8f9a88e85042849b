/* Copies between pinned host memory and a GPU. */
#include "gpu.h"

#define CALL(...) LT_GPU_CALL(gpu, gpu->error, __VA_ARGS__)

int lt_copies_open(struct lt_gpu *gpu, struct lt_copies *c) {
    if (CALL(cuCtxSetCurrent, gpu->context) || CALL(cuMemHostAlloc, &c->host, c->bytes, 0) ||
        CALL(cuMemAlloc_v2, &c->device, c->bytes) ||
        CALL(cuStreamCreate, &c->stream, LT_CU_STREAM_NON_BLOCKING) || CALL(cuEventCreate, &c->start, 0))
        return LT_ERROR;
    return CALL(cuEventCreate, &c->end, 0);
}

static int copy(struct lt_gpu *gpu, struct lt_copies *c, bool to_gpu) {
    if (to_gpu)
        return CALL(cuMemcpyHtoDAsync_v2, c->device, c->host, c->bytes, c->stream);
    return CALL(cuMemcpyDtoHAsync_v2, c->host, c->device, c->bytes, c->stream);
}

int lt_copies_start(struct lt_gpu *gpu, struct lt_copies *c, bool to_gpu, int count) {
    /* The first is not timed. It keeps the stream busy while the others are queued. */
    if (copy(gpu, c, to_gpu) || CALL(cuEventRecord, c->start, c->stream))
        return LT_ERROR;
    for (int i = 0; i < count; i++)
        if (copy(gpu, c, to_gpu))
            return LT_ERROR;
    return CALL(cuEventRecord, c->end, c->stream);
}

int lt_copies_poll(struct lt_gpu *gpu, struct lt_copies *c, float *milliseconds) {
    unsigned result = gpu->api.cuEventQuery(c->end);
    *milliseconds = -1;
    if (result == LT_CUDA_ERROR_NOT_READY)
        return LT_OK;
    if (lt_gpu_check(gpu, gpu->error, "copying between host and GPU", result))
        return LT_ERROR;
    return CALL(cuEventElapsedTime, milliseconds, c->start, c->end);
}

void lt_copies_close(struct lt_gpu *gpu, struct lt_copies *c) {
    if (c->end)
        gpu->api.cuEventDestroy_v2(c->end);
    if (c->start)
        gpu->api.cuEventDestroy_v2(c->start);
    if (c->stream)
        gpu->api.cuStreamDestroy_v2(c->stream);
    if (c->device)
        gpu->api.cuMemFree_v2(c->device);
    if (c->host)
        gpu->api.cuMemFreeHost(c->host);
}
