// Stands in for the CUDA runtime, so that ONNX Runtime's real CUDA provider loads and runs without a card.
// It computes nothing. Device memory is address space with no pages behind it, so none of it counts as the host's,
// and whatever is read back from it is zeros. The provider's other imports are generated, and only report success.
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { SUCCESS = 0, OUT_OF_MEMORY = 2, INVALID_LAUNCH = 9 };
enum { HOST_TO_HOST, HOST_TO_DEVICE, DEVICE_TO_HOST };
enum { PAGE = 4096, VERSION = 13000 };

// An Ampere card, such as an RTX 3090.
enum { MAJOR = 8, MINOR = 6, PROCESSORS = 82, WARP = 32, BLOCK_THREADS = 1024, PROCESSOR_THREADS = 1536 };
enum { BLOCK_SHARED = 49152, MOST_BLOCK_SHARED = 101376, PROCESSOR_SHARED = 102400, GRID_HEIGHT = 65535 };

// Mapped from the file that STAND_IN_COUNTS names. card.ts has the same fields in the same order.
static struct { uint64_t capacity, taken, toDevice, toHost, copiesToHost, invalidLaunches; } *counts;

__attribute__((constructor)) static void mapCounts(void) {
  counts = mmap(0, sizeof *counts, PROT_READ | PROT_WRITE, MAP_SHARED, open(getenv("STAND_IN_COUNTS"), O_RDWR), 0);
}

// The start of CUDA 13's cudaDeviceProp, which is 1,008 bytes long. The arrays named `unused` skip fields.
typedef struct {
  char name[256], unused1[28];
  size_t totalMemory, blockShared;
  int blockRegisters, warp;
  size_t pitch;
  int blockThreads, blockLimits[3], gridLimits[3];
  size_t constantMemory;
  int major, minor;
  size_t unused2[2];
  int processors, unused3[41];
  size_t surfaceAlignment;
  int unused4[9], cacheBytes, unused5, processorThreads, unused6[3];
  size_t processorShared;
  int processorRegisters, unused7[9];
  size_t mostBlockShared;
} Properties;

int cudaGetDeviceProperties(Properties *properties, int device) {
  memset(properties, 0, 1008);
  *properties = (Properties){
    .name = "Stand-in", .totalMemory = counts->capacity, .blockShared = BLOCK_SHARED, .blockRegisters = 65536,
    .warp = WARP, .blockThreads = BLOCK_THREADS, .blockLimits = {1024, 1024, 64},
    .gridLimits = {INT32_MAX, GRID_HEIGHT, GRID_HEIGHT}, .major = MAJOR, .minor = MINOR, .processors = PROCESSORS,
    .cacheBytes = 6 << 20, .processorThreads = PROCESSOR_THREADS, .processorShared = PROCESSOR_SHARED,
    .processorRegisters = 65536, .mostBlockShared = MOST_BLOCK_SHARED,
  };
  return SUCCESS;
}

#define ANSWER(place, value) { *(place) = (value); return SUCCESS; }

// By the numbers of cudaDeviceAttr.
static const int ATTRIBUTES[256] = {
  [1] = BLOCK_THREADS, [5] = INT32_MAX, [6] = GRID_HEIGHT, [7] = GRID_HEIGHT, [8] = BLOCK_SHARED, [10] = WARP,
  [16] = PROCESSORS, [39] = PROCESSOR_THREADS, [75] = MAJOR, [76] = MINOR, [81] = PROCESSOR_SHARED,
  [97] = MOST_BLOCK_SHARED,
};
int cudaDeviceGetAttribute(int *value, int attribute, int device) ANSWER(value, ATTRIBUTES[attribute])
int cudaGetDeviceCount(int *count) ANSWER(count, 1)
int cudaGetDevice(int *device) ANSWER(device, 0)
int cudaDriverGetVersion(int *version) ANSWER(version, VERSION)
int cudaRuntimeGetVersion(int *version) ANSWER(version, VERSION)
int cudaStreamIsCapturing(void *stream, int *status) ANSWER(status, 0)
int cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks) ANSWER(blocks, 2)

#define MAKES_HANDLE(name) int name(void **handle) ANSWER(handle, malloc(1))
MAKES_HANDLE(cudaStreamCreate)
MAKES_HANDLE(cudaStreamCreateWithFlags)
MAKES_HANDLE(cudaEventCreate)
MAKES_HANDLE(cudaEventCreateWithFlags)
MAKES_HANDLE(cublasCreate_v2)
MAKES_HANDLE(cublasLtCreate)
MAKES_HANDLE(__cudaGetKernel)

typedef struct { size_t sizes[3]; int blockThreads, registers, ptxVersion, binaryVersion; } KernelAttributes;
int cudaFuncGetAttributes(KernelAttributes *attributes)
  ANSWER(attributes, ((KernelAttributes){{0}, BLOCK_THREADS, 32, 10 * MAJOR + MINOR, 10 * MAJOR + MINOR}))

const char *cudaGetErrorString(int error) { return error == OUT_OF_MEMORY ? "out of memory" : "invalid launch"; }
const char *cudaGetErrorName(int error) { return cudaGetErrorString(error); }
void *__cudaRegisterFatBinary(void *binary) { return binary; }

int cudaMemGetInfo(size_t *available, size_t *total) {
  *total = counts->capacity;
  ANSWER(available, counts->capacity - counts->taken)
}

// The page before an allocation holds its size. The rest can't be touched, as a card's memory can't.
int cudaMalloc(void **pointer, size_t size) {
  if (counts->taken + size > counts->capacity) return OUT_OF_MEMORY;
  char *start = mmap(0, PAGE + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  mprotect(start, PAGE, PROT_READ | PROT_WRITE);
  *(size_t *)start = size;
  counts->taken += size;
  ANSWER(pointer, start + PAGE)
}

int cudaFree(char *pointer) {
  if (!pointer) return SUCCESS;
  size_t size = *(size_t *)(pointer - PAGE);
  counts->taken -= size;
  return munmap(pointer - PAGE, PAGE + size);
}

int cudaMallocHost(void **pointer, size_t size) { return posix_memalign(pointer, PAGE, size); }
int cudaHostAlloc(void **pointer, size_t size) { return cudaMallocHost(pointer, size); }
int cudaFreeHost(void *pointer) { free(pointer); return SUCCESS; }

int cudaMemcpy(void *target, const volatile char *source, size_t size, int direction) {
  if (direction == HOST_TO_HOST) memcpy(target, (const void *)source, size);
  if (direction == HOST_TO_DEVICE) {
    // Reading each page brings a mapped file into the host's memory, as a real copy does.
    for (size_t at = 0; at < size; at += PAGE) source[at];
    counts->toDevice += size;
  }
  if (direction == DEVICE_TO_HOST) {
    memset(target, 0, size);
    counts->toHost += size;
    counts->copiesToHost++;
  }
  return SUCCESS;
}

int cudaMemcpyAsync(void *target, const char *source, size_t size, int direction) {
  return cudaMemcpy(target, source, size, direction);
}

int cudaLaunchHostFunc(void *stream, void (*function)(void *), void *data) { function(data); return SUCCESS; }

typedef struct { unsigned x, y, z; } Extent;
static __thread struct { Extent grid, block; size_t shared; void *stream; } pending;

int __cudaPushCallConfiguration(Extent grid, Extent block, size_t shared, void *stream) {
  ANSWER(&pending, ((typeof(pending)){grid, block, shared, stream}))
}

int __cudaPopCallConfiguration(Extent *grid, Extent *block, size_t *shared, void **stream) {
  *grid = pending.grid;
  *block = pending.block;
  *shared = pending.shared;
  ANSWER(stream, pending.stream)
}

int cudaLaunchKernel(void *kernel, Extent grid, Extent block, void **arguments, size_t shared) {
  uint64_t threads = (uint64_t)block.x * block.y * block.z;
  int fitsGrid = grid.x && grid.y && grid.z && grid.y <= GRID_HEIGHT && grid.z <= GRID_HEIGHT;
  if (fitsGrid && threads && threads <= BLOCK_THREADS && shared <= MOST_BLOCK_SHARED) return SUCCESS;
  counts->invalidLaunches++;
  return INVALID_LAUNCH;
}

int __cudaLaunchKernel(void *kernel, Extent grid, Extent block, void **arguments, size_t shared) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared);
}
