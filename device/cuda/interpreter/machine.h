/* The state of a launch, and what instructions do to it. The lanes of a warp that are at the same instruction
 * run it together. */
#ifndef DEVICE_CUDA_INTERPRETER_MACHINE_H
#define DEVICE_CUDA_INTERPRETER_MACHINE_H

#include "device/cuda/interpreter/launch.h"

enum { MAX_WARPS = 32, BARRIER_COUNT = 16 };

#define WORKSPACE_ADDRESS (WINDOW_BASE(WINDOW_VARIABLE) + 4096) /* below the first variable */

#define ALL_LANES UINT32_MAX
#define EACH_LANE(lane, lanes)                                                                               \
    for (uint32_t lane##_left = (lanes), lane;                                                               \
         lane##_left && ((lane) = (uint32_t)__builtin_ctz(lane##_left), true);                               \
         lane##_left &= lane##_left - 1)

/* One call of a function, by some lanes. */
typedef struct ptx_frame {
    const ptx_function *function;
    struct ptx_frame *caller, *older; /* the second is the next in its warp's list */
    const ptx_instruction *call;
    uint32_t lanes; /* that have not yet returned */
    uint32_t depth, stack_base;
    size_t bytes;
    void *notes; /* the observer's */
    ptx_row registers[];
} ptx_frame;

typedef enum ptx_wait { WAIT_NONE, WAIT_FOR_LANES, WAIT_AT_BARRIER } ptx_wait;

/* Lanes that are at the same instruction. */
typedef struct ptx_path {
    ptx_frame *frame;
    uint32_t next, lanes;
    uint32_t from; /* the basic block that they have left last */
    uint8_t wait, barrier;
} ptx_path;

/* The last wait of a warp that has failed. */
typedef struct ptx_stall {
    const ptx_instruction *instruction; /* NULL for none */
    uint32_t lane;
    int32_t arrivals, bytes; /* that its mbarrier lacked */
} ptx_stall;

typedef struct ptx_warp {
    struct ptx_block *block;
    uint32_t number, alive; /* the second is 0 for a warp that is left out */
    uint32_t carries;
    uint32_t passed_over; /* lanes that have polled memory for a whole turn, and let the others run first */
    bool has_polled, has_empty_frames;
    uint32_t stalled; /* lanes whose turn has ended at a wait */
    ptx_stall stall;
    uint64_t busy_steps;                             /* since it last had nothing to do but to wait */
    uint32_t cluster_arrived, cluster_unwaited;      /* lanes, at the cluster's barrier */
    uint32_t committed_products, completed_products; /* groups of `wgmma` */
    bool has_fenced_products;
    uint32_t path_count;
    ptx_path paths[WARP_SIZE];
    ptx_frame *frames;
    char *stacks; /* of each lane in turn */
    size_t stack_bytes;
    struct ptx_copies *copies; /* asynchronous ones that are under way */
    ptx_row specials[SPECIAL_COUNT];
} ptx_warp;

typedef struct ptx_barrier {
    const ptx_instruction *first; /* at which a thread has arrived; NULL if none has */
    uint32_t expected;            /* threads; 0 for the whole block */
    uint32_t arrived[MAX_WARPS];
    uint32_t true_count; /* of a reduction's predicates */
} ptx_barrier;

typedef struct ptx_block {
    struct ptx_cluster *cluster;
    uint64_t number;
    uint32_t index[3], rank;
    uint32_t warp_count, live_warps;
    char *shared;
    size_t bytes;
    void *notes; /* the observer's */
    ptx_barrier barriers[BARRIER_COUNT];
    ptx_warp warps[];
} ptx_block;

/* Blocks that start and end together. In a launch without clusters, each block is one. */
typedef struct ptx_cluster {
    uint64_t number;
    uint32_t live_blocks;
    uint64_t idle_steps; /* since any of its threads did something that could end another's wait */
    ptx_block *blocks[MAX_CLUSTER_BLOCKS]; /* by rank; NULL for one that is left out */
} ptx_cluster;

typedef struct ptx_machine {
    const ptx_launch *launch;
    const struct ptx_observer *observer; /* or NULL */
    void *context;                       /* the observer's */
    /* Only some warps of some blocks run. So data is missing, and an invalid access or a deadlock is none of
     * the kernel's fault. */
    bool is_sample;
    bool has_read; /* any data, so far */
    uint32_t threads;
    uint32_t cluster_shape[3], cluster_grid[3], cluster_blocks;
    uint32_t workspace[2]; /* of a cooperative launch */
    uint64_t steps, polls;
    size_t bytes;
    size_t dynamic_shared, shared_bytes; /* where that starts, and where all ends */
    ptx_region recent, recent_shared;
    uint64_t nowhere[4]; /* stands in for an invalid address */
    ptx_row *joined;     /* operands of lanes that run a warp's instruction from different places */
} ptx_machine;

/* One instruction of one warp. */
typedef struct ptx_step {
    ptx_machine *machine;
    ptx_warp *warp;
    ptx_frame *frame;
    const ptx_instruction *instruction;
    const ptx_form *form;
    uint32_t lanes;   /* that run it */
    uint32_t present; /* also those whose guard is false */
    uint32_t from;    /* as in ptx_path */
    bool repeats;     /* in the warp's next turn */
    uint64_t *rows[PTX_MAX_ATOMS];
} ptx_step;

typedef enum ptx_access_kind {
    ACCESS_READ,
    ACCESS_WRITE,
    ACCESS_ATOMIC,
    ACCESS_COPY_START, /* of an asynchronous copy's destination */
    ACCESS_COPY_END
} ptx_access_kind;

typedef struct ptx_access {
    const ptx_instruction *instruction;
    ptx_access_kind kind;
    ptx_space space;  /* an observer never gets the generic one */
    ptx_block *block; /* whose shared memory it is */
    uint32_t lanes, bytes;
    uint32_t needless; /* lanes whose addresses need not be valid, and that access nothing */
    uint64_t addresses[WARP_SIZE];
    char *data[WARP_SIZE];
    const char (*stored)[32]; /* by lane, what a store is about to write; else NULL */
} ptx_access;

/* Who makes an access, and so what tells that it is over. */
typedef enum ptx_agent {
    AGENT_THREAD,
    AGENT_PRODUCT,   /* until its group of `wgmma` is waited for */
    AGENT_BULK_READ, /* likewise, of bulk copies */
    AGENT_BULK_WRITE,
    AGENT_MBARRIER /* until a phase of that is seen to be complete */
} ptx_agent;

typedef struct ptx_shared_place {
    ptx_block *block;
    uint32_t address;
} ptx_shared_place;

/* A run of bytes that one lane has asked for. */
typedef struct ptx_span {
    ptx_access_kind kind;
    ptx_space space;
    ptx_agent agent;
    uint32_t lane;
    uint64_t address, bytes;
    ptx_shared_place mbarrier; /* of AGENT_MBARRIER */
    ptx_block *block;          /* whose shared memory it is */
    char *data;                /* NULL for an invalid address in a sample */
} ptx_span;

/* What orders accesses, beside a block's barriers. */
typedef enum ptx_event {
    EVENT_ARRIVAL, /* at the mbarrier that is the event's place; without an address, at the cluster's barrier
                    */
    EVENT_PHASE_END, /* likewise */
    EVENT_PHASE_SEEN,
    EVENT_PRODUCTS_COMMITTED,
    EVENT_PRODUCTS_AWAITED,
    EVENT_COPIES_COMMITTED,
    EVENT_COPIES_AWAITED,
    EVENT_PROXY_FENCE,
    EVENT_BLOCK_END
} ptx_event;

/* Watches a launch. Its notes start as zeros. */
typedef struct ptx_observer {
    size_t (*frame_bytes)(const ptx_function *function);
    size_t (*block_bytes)(const ptx_machine *machine);
    /* Also where no lane's guard holds. It may change the `lanes` of a branch, and any register. */
    ktune_status (*before)(ptx_step *step);
    ktune_status (*after)(ptx_step *step);
    ktune_status (*access)(ptx_step *step, const ptx_access *access); /* before it is made */
    /* By warp: the lanes that have arrived at a barrier, which is now complete. */
    void (*pass_barrier)(ptx_machine *machine, ptx_block *block, const ptx_barrier *barrier);
    ktune_status (*span)(ptx_step *step, const ptx_span *span); /* before it is accessed */
    /* Never in a sample. The last kind, and the end of a cluster's phase, may come with no instruction. */
    void (*event)(const ptx_step *step, ptx_event event, ptx_shared_place place);
} ptx_observer;

ktune_status machine_open(ptx_machine *machine, const ptx_launch *launch, const ptx_observer *observer,
                          void *context);
void machine_close(ptx_machine *machine);
/* Zeroed memory that counts towards the launch's limit. */
ktune_status machine_allocate(ptx_machine *machine, size_t bytes, void **memory);
void machine_release(ptx_machine *machine, void *memory, size_t bytes);

/* Only the blocks and warps whose bits are set in `ranks` and `warps` run. Call cluster_close whatever the
 * outcome. */
ktune_status cluster_open(ptx_machine *machine, uint64_t number, uint32_t ranks, uint32_t warps,
                          ptx_cluster **result);
void cluster_close(ptx_machine *machine, ptx_cluster *cluster);
/* In the grid. */
uint64_t machine_block_number(const ptx_machine *machine, uint64_t cluster, uint32_t rank);
/* The lanes of a warp that are threads of the block. */
uint32_t machine_lanes(const ptx_machine *machine, uint32_t warp);

/* The caller moves the lanes to its first instruction. */
ktune_status frame_open(ptx_machine *machine, ptx_warp *warp, const ptx_function *function, ptx_frame *caller,
                        uint32_t lanes, ptx_frame **result);
void frames_close_empty(ptx_machine *machine, ptx_warp *warp);

/* Takes the lanes of `to` from their paths, and joins them to any that are there already. Without a frame,
 * they exit. */
void warp_move(ptx_warp *warp, ptx_path to);

static inline uint32_t frame_position(const ptx_frame *frame, const ptx_instruction *instruction)
{
    return (uint32_t)(instruction - frame->function->code.items);
}

static inline void step_move(const ptx_step *step, uint32_t lanes, uint32_t next)
{
    warp_move(step->warp, (ptx_path){step->frame, next, lanes, step->instruction->block, WAIT_NONE, 0});
}

/* Ends the turn of lanes whose wait has failed. */
static inline void step_stall(const ptx_step *step, uint32_t lanes)
{
    step->warp->stalled |= lanes;
    step->warp->stall = (ptx_stall){step->instruction, (uint32_t)__builtin_ctz(lanes), 0, 0};
}

static inline void step_tell_at(const ptx_step *step, ptx_event event, ptx_shared_place place)
{
    if (step->machine->observer && !step->machine->is_sample)
        step->machine->observer->event(step, event, place);
}

static inline void step_tell(const ptx_step *step, ptx_event event)
{
    step_tell_at(step, event, (ptx_shared_place){step->warp->block, 0});
}

/* For work that takes the interpreter as long as that many more instructions. */
static inline void step_charge(const ptx_step *step, uint64_t steps)
{
    step->machine->steps += step->machine->is_sample ? 0 : steps;
}

/* The row of an operand, or of one of its elements. An element that it lacks is its last. */
static inline uint64_t *step_element(const ptx_step *step, int operand, unsigned element)
{
    const ptx_operand *own = &step->instruction->operands[operand];
    return step->rows[own->first + MINIMUM(element, own->count - 1U)];
}

static inline uint64_t *step_row(const ptx_step *step, int operand)
{
    return step->rows[step->instruction->operands[operand].first];
}

static inline void row_write(uint64_t *to, const uint64_t *from, uint32_t lanes)
{
    if (lanes == ALL_LANES) {
        __builtin_memcpy(to, from, sizeof(ptx_row));
        return;
    }
    EACH_LANE (lane, lanes)
        to[lane] = from[lane];
}

static inline uint32_t row_truths(const uint64_t *row, bool is_negated)
{
    uint32_t lanes = 0;
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++)
        lanes |= (uint32_t)(row[lane] & 1) << lane;
    return is_negated ? ~lanes : lanes;
}

#endif
