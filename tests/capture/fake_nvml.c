/* A stand-in for libnvidia-ml.so.1, for the real pynvml binding to load.
 *
 * It holds no scenario. Each answer is an environment variable, NVML_<subject>_<field>, read at the moment
 * of the call, so a test can change it between samples. "!15" fails with status 15, and a missing variable
 * means "not supported". Every call is counted for fake_calls(). */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { UNINITIALIZED = 1, NOT_SUPPORTED = 3, NOT_FOUND = 6, TOO_SMALL = 7, VERSION_MISMATCH = 25 };
/* A handle is a subject's number plus one. MIG instance s of GPU g is subject 100 * (g + 1) + s. */
typedef uintptr_t Device;
static const Device SYSTEM = 0;
typedef unsigned long long Bytes;

static int sessions;
static char asked[1 << 16];

static int text(Device device, const char *field, const char **answer) {
    char name[64];
    if (device == SYSTEM) snprintf(name, sizeof name, "NVML_system_%s", field);
    else snprintf(name, sizeof name, "NVML_%d_%s", (int)device - 1, field);
    size_t used = strlen(asked);
    snprintf(asked + used, sizeof asked - used, "%s ", name);

    if (!sessions && strcmp(field, "init")) return UNINITIALIZED;
    *answer = getenv(name);
    if (!*answer) return NOT_SUPPORTED;
    return **answer == '!' ? atoi(*answer + 1) : 0;
}

static int number(Device device, const char *field, unsigned *out) {
    const char *answer;
    int status = text(device, field, &answer);
    if (!status) *out = strtoul(answer, NULL, 10);
    return status;
}

static int string(Device device, const char *field, char *out, unsigned size) {
    const char *answer;
    int status = text(device, field, &answer);
    if (!status) snprintf(out, size, "%s", answer);
    return status;
}

static int memory(Device device, const char *field, Bytes *total, Bytes *used) {
    const char *answer;
    int status = text(device, field, &answer);
    if (!status) sscanf(answer, "%llu %llu", total, used);
    return status;
}

static int mask(Device device, const char *field, Bytes *out) {
    unsigned bits = 0;
    int status = number(device, field, &bits);
    *out = bits;
    return status;
}

/* The answer is pairs of a process id and its bytes. */
struct Process { unsigned pid; Bytes used; unsigned gpu_instance, compute_instance; };
static int processes(Device device, const char *field, unsigned *count, struct Process *out) {
    const char *answer;
    int status = text(device, field, &answer), length;
    if (status) return status;
    unsigned room = *count;
    struct Process found = {0};
    for (*count = 0; sscanf(answer, "%u %llu%n", &found.pid, &found.used, &length) == 2; answer += length)
        if ((*count)++ < room) out[*count - 1] = found;
    return *count > room ? TOO_SMALL : 0;
}

static int open_device(Device device, Device *out) {
    unsigned ignored;
    *out = device;
    return number(device, "handle", &ignored);
}

const char *fake_calls(void) { return asked; }
int fake_sessions(void) { return sessions; }

int nvmlInitWithFlags(unsigned flags) {
    int status = number(SYSTEM, "init", &flags);
    sessions += !status;
    return status;
}
int nvmlShutdown(void) { return sessions-- > 0 ? 0 : UNINITIALIZED; }
int nvmlSystemGetCudaDriverVersion(unsigned *out) { return number(SYSTEM, "cuda", out); }
int nvmlDeviceGetCount_v2(unsigned *out) { return number(SYSTEM, "count", out); }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, Device *out) { return open_device(index + 1, out); }
int nvmlDeviceGetName(Device d, char *out, unsigned size) { return string(d, "name", out, size); }
int nvmlDeviceGetUUID(Device d, char *out, unsigned size) { return string(d, "uuid", out, size); }
int nvmlDeviceGetUtilizationRates(Device d, unsigned *out) { return number(d, "percent", out); }
int nvmlDeviceGetPowerUsage(Device d, unsigned *out) { return number(d, "milliwatts", out); }
int nvmlDeviceGetEnforcedPowerLimit(Device d, unsigned *out) { return number(d, "limit", out); }
int nvmlDeviceGetMemoryInfo(Device d, Bytes *out) { return memory(d, "memory_v1", &out[0], &out[2]); }
int nvmlDeviceGetTemperature(Device d, unsigned sensor, unsigned *out) { return number(d, "celsius_old", out); }
int nvmlDeviceGetClockInfo(Device d, unsigned clock, unsigned *out) {
    return number(d, clock == 1 ? "mhz" : clock == 2 ? "memory_mhz" : "other_mhz", out);
}
int nvmlDeviceGetMaxClockInfo(Device d, unsigned clock, unsigned *out) { return number(d, "max_mhz", out); }
int nvmlDeviceGetCurrentClocksThrottleReasons(Device d, Bytes *out) { return mask(d, "throttle_old", out); }

#ifndef OLD_DRIVER
struct MemoryV2 { unsigned version; Bytes total, reserved, free, used; };
struct Temperature { unsigned version, sensor, celsius; };

int nvmlDeviceGetMemoryInfo_v2(Device d, struct MemoryV2 *out) {
    if (out->version != (2 << 24 | sizeof *out)) return VERSION_MISMATCH;
    return memory(d, "memory", &out->total, &out->used);
}
int nvmlDeviceGetTemperatureV(Device d, struct Temperature *out) {
    if (out->version != (1 << 24 | sizeof *out)) return VERSION_MISMATCH;
    return number(d, "celsius", &out->celsius);
}
int nvmlDeviceGetCurrentClocksEventReasons(Device d, Bytes *out) { return mask(d, "throttle", out); }
int nvmlDeviceGetComputeRunningProcesses_v3(Device d, unsigned *count, struct Process *out) {
    return processes(d, "computing", count, out);
}
int nvmlDeviceGetGraphicsRunningProcesses_v3(Device d, unsigned *count, struct Process *out) {
    return processes(d, "drawing", count, out);
}
int nvmlDeviceGetArchitecture(Device d, unsigned *out) { return number(d, "architecture", out); }
int nvmlDeviceGetNumGpuCores(Device d, unsigned *out) { return number(d, "cores", out); }
int nvmlDeviceGetMigMode(Device d, unsigned *current, unsigned *pending) { return number(d, "mig", current); }
int nvmlDeviceGetMaxMigDeviceCount(Device d, unsigned *out) { return number(d, "mig_slots", out); }
int nvmlDeviceGetMigDeviceHandleByIndex(Device d, unsigned slot, Device *out) {
    int status = open_device(100 * d + slot + 1, out);
    return status == NOT_SUPPORTED ? NOT_FOUND : status;
}
#endif
