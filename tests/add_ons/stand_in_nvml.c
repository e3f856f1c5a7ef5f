/* Two GPUs, as NVML's reference describes them. The second cannot measure its power.
 * STAND_IN=no-driver makes it fail to start, and STAND_IN=hangs makes it stop answering after a few readings.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { success = 0, invalid_argument = 2, not_supported = 3, driver_not_loaded = 9 };

static unsigned devices[] = {0, 1};

static int is_set_to(const char* mode) {
  const char* setting = getenv("STAND_IN");
  return setting != NULL && strcmp(setting, mode) == 0;
}

int nvmlInit_v2(void) { return is_set_to("no-driver") ? driver_not_loaded : success; }

const char* nvmlErrorString(int status) {
  return status == not_supported ? "Not Supported" : "Driver Not Loaded";
}

int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = 2;
  return success;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, unsigned** device) {
  *device = &devices[index];
  return success;
}

int nvmlDeviceGetName(const unsigned* device, char* name, unsigned length) {
  snprintf(name, length, "Stand-in %u", *device);
  return success;
}

int nvmlDeviceGetUtilizationRates(const unsigned* device, unsigned* gpu_and_memory) {
  static int readings;
  if (is_set_to("hangs") && ++readings > 6) sleep(3600);
  gpu_and_memory[0] = *device == 0 ? 80 : 20;
  gpu_and_memory[1] = 7;
  return success;
}

int nvmlDeviceGetMemoryInfo(const unsigned* device, unsigned long long* total_free_and_used) {
  total_free_and_used[0] = 80000000000;
  total_free_and_used[2] = 5000000000 * (*device + 1);
  total_free_and_used[1] = total_free_and_used[0] - total_free_and_used[2];
  return success;
}

int nvmlDeviceGetPowerUsage(const unsigned* device, unsigned* milliwatts) {
  *milliwatts = 250500;
  return *device == 0 ? success : not_supported;
}

int nvmlDeviceGetClockInfo(const unsigned* device, int clock, unsigned* megahertz) {
  *megahertz = 1400 + 200 * *device;
  return clock == 1 ? success : invalid_argument;
}

int nvmlDeviceGetTemperature(const unsigned* device, int sensor, unsigned* degrees) {
  *degrees = 60 + *device;
  return sensor == 0 ? success : invalid_argument;
}
