/* The part of the CUDA driver's interface that is used, so that no toolkit is needed to build.
 * A plain name may stand for an older function with narrower arguments; the suffixes matter.
 * A test compiles this after NVIDIA's cuda.h, with which it must agree. */
#ifndef LINKTEST_CUDA_DRIVER_H
#define LINKTEST_CUDA_DRIVER_H

#include <stddef.h>

typedef int CUdevice;
typedef unsigned long long CUdeviceptr;
typedef struct CUctx_st *CUcontext;
typedef struct CUstream_st *CUstream;
typedef struct CUevent_st *CUevent;

#ifndef CUDA_VERSION
typedef struct {
    char reserved[64];
} CUipcMemHandle;
#endif

enum {
    LT_CUDA_ERROR_STUB_LIBRARY = 34,
    LT_CUDA_ERROR_NOT_READY = 600,
    LT_CUDA_ERROR_SYSTEM_NOT_READY = 802,
    LT_CU_STREAM_NON_BLOCKING = 1,
    LT_CU_EVENT_DISABLE_TIMING = 2,
    LT_CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS = 1,
    LT_CU_POINTER_ATTRIBUTE_SYNC_MEMOPS = 6,
    LT_CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD = 1,
    LT_CU_MEM_RANGE_FLAG_DMA_BUF_MAPPING_TYPE_PCIE = 1,
};

/* Results and other enumerations are unsigned; 0 is success. */
unsigned cuInit(unsigned flags);
unsigned cuDriverGetVersion(int *version);
unsigned cuGetErrorString(unsigned result, const char **text);
unsigned cuDeviceGetCount(int *count);
unsigned cuDeviceGet(CUdevice *, int ordinal);
unsigned cuDeviceGetName(char *name, int bytes, CUdevice);
unsigned cuDeviceGetPCIBusId(char *id, int bytes, CUdevice);
unsigned cuDevicePrimaryCtxRetain(CUcontext *, CUdevice);
unsigned cuCtxSetCurrent(CUcontext);
unsigned cuMemAlloc_v2(CUdeviceptr *, size_t bytes);
unsigned cuMemFree_v2(CUdeviceptr);
unsigned cuPointerSetAttribute(const void *value, unsigned attribute, CUdeviceptr);
unsigned cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t bytes);
unsigned cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t bytes);
unsigned cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream);
unsigned cuMemHostAlloc(void **, size_t bytes, unsigned flags);
unsigned cuMemFreeHost(void *);
unsigned cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t bytes, CUstream);
unsigned cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t bytes, CUstream);
unsigned cuIpcGetMemHandle(CUipcMemHandle *, CUdeviceptr);
unsigned cuIpcOpenMemHandle_v2(CUdeviceptr *, CUipcMemHandle, unsigned flags);
unsigned cuIpcCloseMemHandle(CUdeviceptr);
unsigned cuStreamCreate(CUstream *, unsigned flags);
unsigned cuStreamSynchronize(CUstream);
unsigned cuStreamDestroy_v2(CUstream);
unsigned cuEventCreate(CUevent *, unsigned flags);
unsigned cuEventRecord(CUevent, CUstream);
unsigned cuEventQuery(CUevent);
unsigned cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end);
unsigned cuEventDestroy_v2(CUevent);

/* This came with CUDA 11.7, and is looked for only when it is needed. */
unsigned cuMemGetHandleForAddressRange(void *handle, CUdeviceptr, size_t bytes, unsigned type,
                                       unsigned long long flags);

/* clang-format off */
#define LT_CUDA_FUNCTIONS(X)                                                                                 \
    X(cuInit) X(cuDriverGetVersion) X(cuGetErrorString) X(cuDeviceGetCount) X(cuDeviceGet)                   \
    X(cuDeviceGetName) X(cuDeviceGetPCIBusId) X(cuDevicePrimaryCtxRetain) X(cuCtxSetCurrent)                 \
    X(cuMemAlloc_v2) X(cuMemFree_v2) X(cuPointerSetAttribute) X(cuMemcpyHtoD_v2) X(cuMemcpyDtoH_v2)          \
    X(cuMemcpyDtoDAsync_v2) X(cuIpcGetMemHandle) X(cuIpcOpenMemHandle_v2) X(cuIpcCloseMemHandle)             \
    X(cuStreamCreate) X(cuStreamSynchronize) X(cuStreamDestroy_v2)                                           \
    X(cuEventCreate) X(cuEventRecord) X(cuEventQuery) X(cuEventElapsedTime) X(cuEventDestroy_v2)             \
    X(cuMemHostAlloc) X(cuMemFreeHost) X(cuMemcpyHtoDAsync_v2) X(cuMemcpyDtoHAsync_v2)
/* clang-format on */

#endif
