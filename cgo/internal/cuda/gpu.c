/* The driver, and memory on a GPU. */
#include "gpu.h"

/* The GPU's large page. A smaller allocation would share one, and be exported with its neighbours. */
enum { PAGE_BYTES = 2 << 20 };

#define CALL(...) LT_GPU_CALL(gpu, gpu->error, __VA_ARGS__)

int lt_gpu_check(const struct lt_gpu *gpu, char error[LT_ERROR_BYTES], const char *call, unsigned result) {
    const char *text;
    if (!result)
        return LT_OK;
    if (result == LT_CUDA_ERROR_STUB_LIBRARY)
        text = "this libcuda is the toolkit's stub, not the driver; take its folder out of LD_LIBRARY_PATH";
    else if (result == LT_CUDA_ERROR_SYSTEM_NOT_READY)
        text = "the system is not ready; with NVSwitches, see `systemctl status nvidia-fabricmanager`";
    else if (gpu->api.cuGetErrorString(result, &text))
        text = "unknown error";
    snprintf(error, LT_ERROR_BYTES, "%s: %s (CUDA error %u)", call, text, result);
    return LT_ERROR;
}

const char *lt_gpu_functions(void) {
    return LT_CUDA_FUNCTIONS(LT_DL_NAME);
}

int lt_gpu_start(struct lt_gpu *gpu, int *version, int *count) {
    return CALL(cuInit, 0) || CALL(cuDriverGetVersion, version) || CALL(cuDeviceGetCount, count) ? LT_ERROR
                                                                                                 : LT_OK;
}

int lt_gpu_describe(struct lt_gpu *gpu, int ordinal, char *name, char *pci, int bytes) {
    CUdevice device;
    if (CALL(cuDeviceGet, &device, ordinal) || CALL(cuDeviceGetName, name, bytes, device))
        return LT_ERROR;
    return CALL(cuDeviceGetPCIBusId, pci, bytes, device);
}

static size_t whole_pages(size_t bytes) {
    return (bytes + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
}

int lt_gpu_allocate(struct lt_gpu *gpu, int ordinal, size_t bytes) {
    CUdevice device;
    CUdeviceptr base;
    if (CALL(cuDeviceGet, &device, ordinal) || CALL(cuDevicePrimaryCtxRetain, &gpu->context, device) ||
        CALL(cuCtxSetCurrent, gpu->context) || CALL(cuMemAlloc_v2, &base, whole_pages(bytes)))
        return LT_ERROR;
    gpu->region = (struct lt_region){(char *)(uintptr_t)base, bytes};
    /* GPUDirect RDMA asks for this, since an adapter knows nothing of streams. */
    return CALL(cuPointerSetAttribute, &(unsigned){1}, LT_CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, base);
}

int lt_gpu_make_current(struct lt_gpu *gpu) {
    return CALL(cuCtxSetCurrent, gpu->context);
}

int lt_gpu_write(struct lt_gpu *gpu, size_t offset, const void *from, size_t bytes) {
    if (CALL(cuCtxSetCurrent, gpu->context) ||
        CALL(cuMemcpyHtoD_v2, (uintptr_t)gpu->region.base + offset, from, bytes))
        return LT_ERROR;
    return CALL(cuStreamSynchronize, NULL); /* a copy from pageable memory may return once it is staged */
}

int lt_gpu_read(struct lt_gpu *gpu, size_t offset, void *to, size_t bytes) {
    if (CALL(cuCtxSetCurrent, gpu->context))
        return LT_ERROR;
    return CALL(cuMemcpyDtoH_v2, to, (uintptr_t)gpu->region.base + offset, bytes);
}

int lt_gpu_export(struct lt_gpu *gpu, void *function, bool over_pcie, int *fd) {
    __typeof__(cuMemGetHandleForAddressRange) *export = function;
    return lt_gpu_check(gpu, gpu->error, "cuMemGetHandleForAddressRange",
                        export(fd, (uintptr_t)gpu->region.base, whole_pages(gpu->region.bytes),
                               LT_CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD,
                               over_pcie ? LT_CU_MEM_RANGE_FLAG_DMA_BUF_MAPPING_TYPE_PCIE : 0));
}

/* The context stays: MPI or UCX may hold streams in it until the process ends. */
void lt_gpu_free(struct lt_gpu *gpu) {
    if (gpu->region.base && !gpu->api.cuCtxSetCurrent(gpu->context))
        gpu->api.cuMemFree_v2((uintptr_t)gpu->region.base);
}
