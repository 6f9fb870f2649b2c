#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <chrono>
#include <limits>
#include <thrust/device_vector.h>
#include <cooperative_groups.h>
namespace cg = cooperative_groups;
using namespace std::chrono;
#define HD __host__ __device__
#define N_DEFAULT 1024
#define CHECK(x) check((x), #x, __LINE__)
typedef float real;
typedef struct { real lo, hi; } range_t;
enum Mode { FAST, EXACT };
float *h_in, *h_out;
int n = N_DEFAULT;
const char *usage = R"(usage: it's {
  sample)";
static const int WARP = 32;
static dim3 grid(4, 4);
extern "C" void fortran_entry(float *x, int *n);
inline void check(cudaError_t e, const char *what, int line);
struct Params {
    real scale; int shift;
    Params() : scale{1}, shift{0} {}
    void print() const { printf("%f\n", scale); }
    void load(FILE *f);
    static Params parse(const std::string &s);
    HD real apply(real v) const { return v * scale + shift; }
};
void Params::load(FILE *f) { fread(this, 1, 8, f); }
class Runner { public: Runner(); virtual ~Runner() {} void run(); private: std::vector<real> v_; cudaStream_t s_; };
Runner::Runner() {}
void Runner::run() { }
std::ostream &operator<<(std::ostream &o, const Params &p) { return o << p.scale; }
namespace app {
template <class T> struct Traits { static constexpr int k = 1; };
template <> struct Traits<float> { static constexpr int k = 2; };
HD inline real sq(real v) { return v * v; }
real sq(real v, int) { return v * v; }
__global__ void sum_squares(real *out, const real *x, Params p, range_t r, int n) {
    __shared__ real part[block_size_x / WARP];
    auto g = cg::tiled_partition<32>(cg::this_thread_block());
    real s = 0;
    static_assert(Traits<real>::k == 2, "");
    for (int i = blockIdx.x * block_size_x + threadIdx.x; i < n; i += gridDim.x * block_size_x) s += sq(p.apply(x[i])) + r.lo + FAST;
    for (int d = 16; d; d /= 2) s += g.shfl_down(s, d);
    if (g.thread_rank() == 0) atomicAdd(out, s);
}
void reference(const real *x, real *o) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) o[i] = x[i];
#pragma unroll
  for (int i = 0; i < 4; i++) o[i] = 0;
}
}
#ifdef _WIN32
double now() { return 0; }
#else
double now() { struct timeval t; gettimeofday(&t, NULL); return t.tv_sec; }
#endif
int main() { thrust::device_vector<real> v(n); app::sum_squares<<<grid, 128>>>(0, 0, Params(), {}, n); }
