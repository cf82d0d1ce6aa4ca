#include "reproducer/c_program.hpp"

#include <fmt/core.h>

#include <map>

#include "catalogue/catalogue.hpp"
#include "model/text.hpp"

namespace gpuaware {
namespace {

// Written for CUDA. HIP's names follow by substitution.
constexpr const char* preamble = R"(#include <cuda_runtime_api.h>
@INCLUDES@#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define GPU(call) if ((call) != 0) { fprintf(stderr, "%s failed\n", #call); exit(2); }

/* `at` is what MPI is given. `want` is what it, and a guard on each side, must hold. */
typedef struct { unsigned char *base, *at, *want; size_t bytes; } Buffer;
enum { GUARD = 256 };
static const size_t AFTER = @AFTER@;
static int rank, device, failures, pass;

static void *allocate(size_t bytes) {
  void *p = NULL;
@ALLOCATE@
  return p;
}

static Buffer make(size_t bytes, size_t offset, size_t capacity, int on_host) {
  unsigned char *base = on_host ? malloc(capacity) : allocate(capacity);
  return (Buffer){base, base + offset, (unsigned char *)malloc(GUARD + bytes + AFTER) + GUARD, bytes};
}

/* What ranks first..last send at `from`, summed. */
static void expect(Buffer b, size_t at, size_t bytes, int first, int last, size_t from, int round) {
  typedef @ELEMENT@ Element;
  for (size_t i = 0; i < bytes / sizeof(Element); ++i) {
    Element sum = 0;
    for (int r = first; r <= last; ++r) sum += 2 * ((from / sizeof(Element) + i + 17 * r + 5 * round + 31 * pass) % 113) + 1;
    memcpy(b.want + at + i * sizeof sum, &sum, sizeof sum);
  }
}

static void clear(Buffer b, int filler) { memset(b.want - GUARD, filler, GUARD + b.bytes + AFTER); }

static void upload(Buffer b) {
  GPU(cudaMemcpy(b.at - GUARD, b.want - GUARD, GUARD + b.bytes + AFTER, cudaMemcpyDefault));
  GPU(cudaDeviceSynchronize());
}

/* The first `undefined` bytes may hold anything. */
static void check(Buffer b, size_t undefined, const char *name) {
  unsigned char *got = (unsigned char *)malloc(GUARD + b.bytes + AFTER) + GUARD;
  GPU(cudaMemcpy(got - GUARD, b.at - GUARD, GUARD + b.bytes + AFTER, cudaMemcpyDefault));
  memcpy(got, b.want, undefined);
  for (long i = -GUARD; i < (long)(b.bytes + AFTER); ++i) {
    if (got[i] == b.want[i]) continue;
    printf("rank %d: byte %ld of %s (%zu bytes) is %d, not %d\n", rank, i, name, b.bytes, got[i], b.want[i]);
    ++failures;
    break;
  }
  free(got - GUARD);
}
)";

constexpr const char* ending = R"(
int main(int argc, char **argv) {
  const char *local = getenv("OMPI_COMM_WORLD_LOCAL_RANK");
  if (!local) local = getenv("MPI_LOCALRANKID");
  if (!local) local = getenv("SLURM_LOCALID");
  int devices = 0, ranks = 0, provided = 0;
  GPU(cudaGetDeviceCount(&devices));
  device = local ? atoi(local) % devices : 0;
  GPU(cudaSetDevice(device));
  GPU(cudaFree(NULL));
@BEFORE_INIT@  MPI_Init_thread(&argc, &argv, @THREADS@, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks != @RANKS@) { fprintf(stderr, "this needs @RANKS@ ranks\n"); MPI_Abort(MPI_COMM_WORLD, 2); }
@RUN@
  printf("rank %d: %s\n", rank, failures ? "FAILED" : "passed");
  MPI_Finalize();
  return failures != 0;
}
)";

// A stale entry shows only once the driver hands out an address again, and a new process may take longer to.
constexpr const char* repeated_run = "  for (pass = 0; pass < 10; ++pass) test(NULL);";

constexpr const char* cuda_virtual_memory =
    R"(  CUmemAllocationProp where = {.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device}};
  CUmemAccessDesc access = {where.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUmemGenericAllocationHandle memory;
  bytes = (bytes + (2 << 20) - 1) / (2 << 20) * (2 << 20);
  GPU(cuMemCreate(&memory, bytes, &where, 0));
  GPU(cuMemAddressReserve((CUdeviceptr *)&p, bytes, 0, 0, 0));
  GPU(cuMemMap((CUdeviceptr)p, bytes, 0, memory, 0));
  GPU(cuMemSetAccess((CUdeviceptr)p, bytes, &access, 1));)";

constexpr const char* hip_virtual_memory =
    R"(  hipMemAllocationProp where = {.type = hipMemAllocationTypePinned, .location = {hipMemLocationTypeDevice, device}};
  hipMemAccessDesc access = {where.location, hipMemAccessFlagsProtReadWrite};
  hipMemGenericAllocationHandle_t memory;
  bytes = (bytes + (2 << 20) - 1) / (2 << 20) * (2 << 20);
  GPU(hipMemCreate(&memory, bytes, &where, 0));
  GPU(hipMemAddressReserve(&p, bytes, 0, NULL, 0));
  GPU(hipMemMap(p, bytes, 0, memory, 0));
  GPU(hipMemSetAccess(p, bytes, &access, 1));)";

std::string allocation_code(Memory memory, bool hip) {
  switch (memory) {
    case Memory::host: return "  p = malloc(bytes);";
    case Memory::managed: return "  GPU(cudaMallocManaged(&p, bytes, cudaMemAttachGlobal));";
    case Memory::pinned:
      return hip ? "  GPU(hipHostMalloc(&p, bytes, 0));" : "  GPU(cudaMallocHost(&p, bytes));";
    case Memory::pool: return "  GPU(cudaMallocAsync(&p, bytes, 0));\n  GPU(cudaDeviceSynchronize());";
    case Memory::vmm: return hip ? hip_virtual_memory : cuda_virtual_memory;
    default: return "  GPU(cudaMalloc(&p, bytes));";
  }
}

std::string release_code(Memory memory, int buffer) {
  switch (memory) {
    case Memory::host: return fmt::format("free(b[{}].base);", buffer);
    case Memory::pinned: return fmt::format("GPU(cudaFreeHost(b[{}].base));", buffer);
    case Memory::pool: return fmt::format("GPU(cudaFreeAsync(b[{}].base, 0));", buffer);
    case Memory::vmm: return {};
    default: return fmt::format("GPU(cudaFree(b[{}].base));", buffer);
  }
}

template <class Values>
std::string array_literal(const char* type, const Values& values) {
  Strings texts;
  for (const auto value : values) texts.push_back(std::to_string(value));
  return fmt::format("({}[]){{{}}}", type, join(texts, ", "));
}

// One rank's steps as C statements.
class Printer {
 public:
  Printer(const Case& subject, Element element)
      : subject_(subject), margins_(margins_of(subject.variant, element)) {}

  Strings early;
  Strings statements;
  std::map<int, std::string> objects;
  int buffers = 0;

  void operator()(const Allocate& step) {
    const Bytes capacity = capacity_of(step, margins_);
    const bool on_host = memory_of(subject_, step.role) != subject_.memory;
    if (step.lifetime != Lifetime::kept)
      releases_[step.buffer] = release_code(memory_of(subject_, step.role), step.buffer);
    buffers = std::max(buffers, step.buffer + 1);
    (subject_.variant == Variant::before_init ? early : statements)
        .push_back(fmt::format("b[{}] = make({}, {}, {}, {});", step.buffer, step.bytes,
                               start_in(capacity, step.bytes, margins_), capacity, on_host ? 1 : 0));
  }
  void operator()(const Release& step) {
    if (!releases_[step.buffer].empty()) statements.push_back(releases_[step.buffer]);
  }
  void operator()(const Write& step) {
    written_[step.buffer] = step.layout.pieces.size();
    statements.push_back(fmt::format("clear(b[{}], {:#x}); {}upload(b[{}]);", step.buffer, step.layout.filler,
                                     pieces(step.buffer, step.layout, 0, " "), step.buffer));
  }
  void operator()(const Verify& step) {
    const Piece* undefined =
        find_first(step.layout.pieces, [](const Piece& piece) { return piece.first_rank == any_contents; });
    statements.push_back(fmt::format("{}check(b[{}], {}, \"{}\");",
                                     pieces(step.buffer, step.layout, written_[step.buffer], "\n  "),
                                     step.buffer, undefined != nullptr ? undefined->bytes : 0,
                                     step.label.empty() ? fmt::format("b[{}]", step.buffer) : step.label));
  }
  void operator()(const Call& step) {
    Strings arguments;
    for (const Argument& argument : step.arguments)
      arguments.push_back(std::visit([&](const auto& each) { return text(each); }, argument));
    statements.push_back(fmt::format("{}({});", step.function, join(arguments, ", ")));
  }
  void operator()(const PeerCopy& step) {
    statements.push_back(fmt::format(R"(cudaIpcMemHandle_t handle;
  unsigned char *peer;
  int ranks;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  GPU(cudaIpcGetMemHandle(&handle, b[{0}].base));
  MPI_Sendrecv_replace(&handle, sizeof handle, MPI_BYTE, (rank + 1) % ranks, 0, (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  GPU(cudaIpcOpenMemHandle((void **)&peer, handle, cudaIpcMemLazyEnablePeerAccess));
  GPU(cudaMemcpy(b[{1}].at, peer + GUARD, b[{1}].bytes, cudaMemcpyDefault));
  MPI_Barrier(MPI_COMM_WORLD);)",
                                     step.from, step.to));
  }

 private:
  static std::string pieces(int buffer, const Layout& layout, std::size_t first, const char* separator) {
    std::string code;
    for (std::size_t index = first; index < layout.pieces.size(); ++index) {
      const Piece& piece = layout.pieces[index];
      if (piece.first_rank == any_contents) continue;
      code += fmt::format("expect(b[{}], {}, {}, {}, {}, {}, {});{}", buffer, piece.offset, piece.bytes,
                          piece.first_rank, piece.last_rank, piece.from, layout.round, separator);
    }
    return code;
  }

  static std::string text(const Integer& integer) { return std::to_string(integer.value); }
  static std::string text(const Constant& constant) { return constant.name; }
  static std::string text(const Comm&) { return "MPI_COMM_WORLD"; }
  static std::string text(const Ints& ints) { return array_literal("int", ints.values); }
  static std::string text(const Addresses& addresses) { return array_literal("MPI_Aint", addresses.values); }
  static std::string text(const Buffer& buffer) {
    return fmt::format("b[{}].at", buffer.id) +
           (buffer.offset > 0 ? fmt::format(" + {}", buffer.offset) : "");
  }
  static std::string text(const Types& types) {
    return fmt::format("(MPI_Datatype[]){{{}}}",
                       join(Strings(static_cast<std::size_t>(types.count), types.type.name), ", "));
  }
  std::string text(const Object& object) {
    objects[object.id] = object.type;
    return fmt::format("{}h{}", object.by_address ? "&" : "", object.id);
  }

  const Case& subject_;
  Margins margins_;
  std::map<int, std::string> releases_;
  std::map<int, std::size_t> written_;
};

// Where every rank has the same statement, it stands once.
std::string body_of(const std::vector<Printer>& ranks) {
  const bool in_step = all_of(
      ranks, [&](const Printer& each) { return each.statements.size() == ranks[0].statements.size(); });
  std::string body;
  const auto for_rank = [&](std::size_t rank, const std::string& code) {
    const bool one_statement = std::count(code.begin(), code.end(), ';') == 1;
    // A non-blocking call may read its array literals later, so those must not be in a block that ends
    // before.
    body += one_statement && contains(code, "[]){") ? fmt::format("  rank != {} ? 0 : {}\n", rank, code)
            : contains(code, "\n")
                ? fmt::format("  if (rank == {}) {{\n    {}\n  }}\n", rank, replace_all(code, "\n", "\n  "))
                : fmt::format("  if (rank == {}) {{ {} }}\n", rank, code);
  };
  for (std::size_t index = 0; in_step && index < ranks[0].statements.size(); ++index) {
    const std::string& first = ranks[0].statements[index];
    if (all_of(ranks, [&](const Printer& each) { return each.statements[index] == first; })) {
      body += "  " + first + '\n';
      continue;
    }
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) for_rank(rank, ranks[rank].statements[index]);
  }
  for (std::size_t rank = 0; !in_step && rank < ranks.size(); ++rank)
    for_rank(rank, join(ranks[rank].statements, "\n  "));
  return body;
}

}  // namespace

std::string c_program(const Case& subject, const std::vector<std::vector<Step>>& scripts,
                      const std::string& gpu_api) {
  const bool hip = gpu_api == "hip";
  const bool threaded = subject.variant == Variant::second_thread;
  const Element element = element_of(subject);
  std::vector<Printer> ranks(scripts.size(), Printer(subject, element));
  std::map<int, std::string> objects;
  int buffers = 1;
  for (std::size_t rank = 0; rank < scripts.size(); ++rank) {
    for (const Step& step : scripts[rank]) std::visit(ranks[rank], step);
    objects.merge(ranks[rank].objects);
    buffers = std::max(buffers, ranks[rank].buffers);
  }
  std::string declarations = fmt::format("\nstatic Buffer b[{}];\n", buffers);
  for (const auto& [id, type] : objects) declarations += fmt::format("static {} h{};\n", type, id);

  std::string code = preamble + declarations + "\nstatic void *test(void *unused) {\n" +
                     (threaded ? "  GPU(cudaSetDevice(device));\n" : "") + body_of(ranks) +
                     "  return unused;\n}\n" + ending;
  constexpr auto c_types = words("unsigned char", "int", "float", "double", "double");
  for (const auto& [name, text] : std::map<std::string, std::string>{
           {"INCLUDES", std::string(subject.memory == Memory::vmm && !hip ? "#include <cuda.h>\n" : "") +
                            (threaded ? "#include <pthread.h>\n" : "")},
           {"AFTER", std::to_string(margins_of(subject.variant, element).after)},
           {"ALLOCATE", allocation_code(subject.memory, hip)},
           {"ELEMENT", std::string(c_types.at(static_cast<std::size_t>(element)))},
           {"BEFORE_INIT", ranks[0].early.empty() ? "" : "  " + join(ranks[0].early, "\n  ") + '\n'},
           {"THREADS", threaded ? "MPI_THREAD_SERIALIZED" : "MPI_THREAD_SINGLE"},
           {"RANKS", std::to_string(scripts.size())},
           {"RUN", threaded ? "  pthread_t thread;\n  pthread_create(&thread, NULL, test, NULL);\n  "
                              "pthread_join(thread, NULL);"
                   : probe_of(subject).is(trait::recycles) ? repeated_run
                                                           : "  test(NULL);"}}) {
    code = replace_all(code, fmt::format("@{}@", name), text);
  }
  if (!hip) return code;
  return replace_all(replace_all(replace_all(code, "<cuda_runtime_api.h>", "<hip/hip_runtime_api.h>"),
                                 "cudaFreeHost", "hipHostFree"),
                     "cuda", "hip");
}

}  // namespace gpuaware
