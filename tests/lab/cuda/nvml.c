/* A stand-in for libnvidia-ml.so.1, compiled against NVIDIA's nvml.h. Every address is a sound H100 with
 * 18 NVLinks. NVML_DOUBLE holds words that spoil the one at NVML_DOUBLE_GPU, or all if that is not set.
 * With -DOLD it lacks the functions that came after driver 525. */
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { LINKS = 18 };

static const char *address(nvmlDevice_t gpu) {
    return (const char *)gpu.handle;
}

static int has(nvmlDevice_t gpu, const char *word) {
    const char *words = getenv("NVML_DOUBLE"), *which = getenv("NVML_DOUBLE_GPU");
    return words && strstr(words, word) && (!which || strcmp(which, address(gpu)) == 0);
}

nvmlReturn_t nvmlInit_v2(void) {
    return NVML_SUCCESS;
}

const char *nvmlErrorString(nvmlReturn_t result) {
    return "Refused by the double";
}

nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char *id, nvmlDevice_t *gpu) {
    gpu->handle = (void *)strdup(id);
    return has(*gpu, "lost")        ? NVML_ERROR_GPU_IS_LOST
           : has(*gpu, "forbidden") ? NVML_ERROR_NO_PERMISSION
                                    : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetSerial(nvmlDevice_t gpu, char *serial, unsigned bytes) {
    snprintf(serial, bytes, "1654922%.2s", address(gpu) + strlen("0000:"));
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetBoardPartNumber(nvmlDevice_t gpu, char *part, unsigned bytes) {
    snprintf(part, bytes, "692-2G520-0200-000");
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t gpu, unsigned long long *reasons) {
    *reasons = has(gpu, "hot")
                   ? nvmlClocksThrottleReasonHwThermalSlowdown | nvmlClocksThrottleReasonHwSlowdown
                   : nvmlClocksEventReasonGpuIdle | nvmlClocksEventReasonSwPowerCap;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetRemappedRows(nvmlDevice_t gpu, unsigned *corrected, unsigned *uncorrected,
                                       unsigned *pending, unsigned *failed) {
    *corrected = 0;
    *pending = has(gpu, "pending");
    *failed = has(gpu, "unmappable");
    *uncorrected = *pending + *failed;
    return has(gpu, "mig") ? NVML_ERROR_NOT_SUPPORTED : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t gpu, unsigned *current, unsigned *pending) {
    *current = *pending = has(gpu, "mig") ? NVML_DEVICE_MIG_ENABLE : NVML_DEVICE_MIG_DISABLE;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetGpuFabricInfo(nvmlDevice_t gpu, nvmlGpuFabricInfo_t *info) {
    *info = (nvmlGpuFabricInfo_t){
        .state = has(gpu, "unmanaged") ? NVML_GPU_FABRIC_STATE_IN_PROGRESS : NVML_GPU_FABRIC_STATE_COMPLETED,
        .status = has(gpu, "rejected") ? NVML_ERROR_INSUFFICIENT_RESOURCES : NVML_SUCCESS};
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t gpu, unsigned link, nvmlEnableState_t *active) {
    *active =
        has(gpu, "mig") || (has(gpu, "unlinked") && link == 5) ? NVML_FEATURE_DISABLED : NVML_FEATURE_ENABLED;
    return link < LINKS ? NVML_SUCCESS : NVML_ERROR_INVALID_ARGUMENT;
}

/* With "retraining", link 7 recovers every millisecond. */
nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t gpu, int count, nvmlFieldValue_t *values) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    for (nvmlFieldValue_t *v = values; v < values + count; v++) {
        int ofHopper =
            v->fieldId >= NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY && v->fieldId <= NVML_FI_DEV_NVLINK_ERROR_DL_CRC;
        v->nvmlReturn = ofHopper ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
        v->valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
        v->value.ullVal = ofHopper ? 0 : ~0ULL;
        if (has(gpu, "retraining") && v->scopeId == 7 && v->fieldId == NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY)
            v->value.ullVal = now.tv_sec * 1000ULL + now.tv_nsec / 1000000;
    }
    return NVML_SUCCESS;
}

#ifndef OLD
nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t gpu, unsigned long long *reasons) {
    return nvmlDeviceGetCurrentClocksThrottleReasons(gpu, reasons);
}

nvmlReturn_t nvmlDeviceGetGpuFabricInfoV(nvmlDevice_t gpu, nvmlGpuFabricInfoV_t *info) {
    nvmlGpuFabricInfo_t old;
    if (info->version != nvmlGpuFabricInfo_v2)
        return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    nvmlDeviceGetGpuFabricInfo(gpu, &old);
    info->state = old.state;
    info->status = old.status;
    return NVML_SUCCESS;
}
#endif
