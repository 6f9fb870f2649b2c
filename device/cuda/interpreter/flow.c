#include "device/cuda/interpreter/flow.h"

#include <stdlib.h>

typedef struct node {
    uint32_t *predecessors, predecessor_count;
    uint32_t entered, left; /* when a depth-first search did so; 0 if it never came */
    uint32_t next_successor, waiting_for;
} node;

typedef struct graph {
    ptx_function *function;
    arena *memory;
    node *nodes;
    uint32_t *stack;    /* has room for every block and every edge */
    uint32_t *preorder; /* the blocks that can be reached */
    uint32_t reached;
} graph;

static bool leaves_block(const ptx_instruction *instruction)
{
    return instruction->form->opcode && instruction->form->opcode->flow >= FLOW_BRANCH;
}

static ktune_status find_blocks(ptx_function *function, arena *lasting)
{
    ptx_instruction *code = function->code.items;
    for (uint32_t i = 0; i < function->code.count; i++) {
        code[i].ends_block |= leaves_block(&code[i]);
        for (uint32_t k = 0; k < code[i].target_count; k++)
            if (code[i].targets[k])
                code[code[i].targets[k] - 1].ends_block = true;
    }
    for (uint32_t i = 0, first = 0; i < function->code.count; i++) {
        code[i].block = (uint32_t)function->blocks.count;
        if (!code[i].ends_block)
            continue;
        TRY(ARRAY_PUSH(&function->blocks,
                       (ptx_basic_block){.first = first, .count = i + 1 - first, .loop = PTX_NONE}));
        first = i + 1;
    }
    for (uint32_t i = 0; i < function->blocks.count; i++) {
        ptx_basic_block *block = &function->blocks.items[i];
        const ptx_instruction *last = &code[block->first + block->count - 1];
        if (!(block->successors = ARENA_NEW(lasting, uint32_t, last->target_count + 1)))
            return KTUNE_NO_MEMORY;
        if (last->has_guard || !leaves_block(last))
            block->successors[block->successor_count++] = i + 1;
        for (uint32_t k = 0; k < last->target_count; k++)
            block->successors[block->successor_count++] = code[last->targets[k]].block;
    }
    return KTUNE_OK;
}

static ktune_status link_nodes(graph *self)
{
    const ptx_basic_block *blocks = self->function->blocks.items;
    size_t count = self->function->blocks.count, edges = 0;
    if (!(self->nodes = ARENA_NEW(self->memory, node, count)))
        return KTUNE_NO_MEMORY;
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t k = 0; k < blocks[i].successor_count; k++, edges++)
            self->nodes[blocks[i].successors[k]].predecessor_count++;
    uint32_t *room = ARENA_NEW(self->memory, uint32_t, 2 * (edges + count));
    if (!room)
        return KTUNE_NO_MEMORY;
    for (node *next = self->nodes; next < self->nodes + count; next++) {
        next->predecessors = room;
        room += next->predecessor_count;
        next->predecessor_count = 0;
    }
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t k = 0; k < blocks[i].successor_count; k++) {
            node *to = &self->nodes[blocks[i].successors[k]];
            to->predecessors[to->predecessor_count++] = i;
        }
    }
    self->preorder = room;
    self->stack = room + count;
    return KTUNE_OK;
}

static void search_depth_first(graph *self)
{
    uint32_t time = 0, depth = 0;
    for (self->stack[depth++] = 0; depth;) {
        uint32_t number = self->stack[depth - 1];
        const ptx_basic_block *block = &self->function->blocks.items[number];
        node *top = &self->nodes[number];
        if (!top->entered) {
            top->entered = ++time;
            self->preorder[self->reached++] = number;
        }
        if (top->next_successor == block->successor_count) {
            top->left = ++time;
            depth--;
        } else if (!self->nodes[block->successors[top->next_successor++]].entered) {
            self->stack[depth++] = block->successors[top->next_successor - 1];
        }
    }
}

/* In the search's tree. So an edge from `inner` to `outer` goes back. */
static bool descends_from(const graph *self, uint32_t inner, uint32_t outer)
{
    return self->nodes[inner].entered >= self->nodes[outer].entered &&
           self->nodes[inner].left <= self->nodes[outer].left;
}

/* Goes backward from the edges that return to the header. The loops inside it are known already. */
static ktune_status collect_loop(graph *self, uint32_t header)
{
    ptx_function *function = self->function;
    uint32_t loop = (uint32_t)function->loops.count, depth = 0;
    for (self->stack[depth++] = header; depth;) {
        const node *next = &self->nodes[self->stack[--depth]];
        for (uint32_t i = 0; i < next->predecessor_count; i++) {
            uint32_t before = next->predecessors[i], *owner = &function->blocks.items[before].loop;
            if (!descends_from(self, before, header))
                continue;
            if (loop == function->loops.count) {
                TRY(ARRAY_PUSH(&function->loops, (ptx_loop){header, PTX_NONE, 0}));
                function->blocks.items[header].loop = loop;
            }
            for (; *owner != PTX_NONE && *owner != loop; owner = &function->loops.items[*owner].parent)
                before = function->loops.items[*owner].header;
            if (*owner == PTX_NONE)
                self->stack[depth++] = before;
            *owner = loop;
        }
    }
    return KTUNE_OK;
}

static ktune_status find_loops(graph *self)
{
    for (uint32_t i = self->reached; i--;)
        TRY(collect_loop(self, self->preorder[i]));
    ptx_loop *loops = self->function->loops.items;
    for (size_t i = self->function->loops.count; i--;)
        loops[i].depth = 1 + (loops[i].parent == PTX_NONE ? 0 : loops[loops[i].parent].depth);
    return KTUNE_OK;
}

/* How deep it is, but a header counts as outside its loop until it is entered. */
static uint32_t depth_of(const ptx_function *function, uint32_t block)
{
    uint32_t loop = function->blocks.items[block].loop;
    return loop == PTX_NONE
               ? 0
               : function->loops.items[loop].depth - (function->loops.items[loop].header == block);
}

/* A topological order without the back edges, which finishes a loop before it leaves it. */
static void order_blocks(graph *self)
{
    ptx_basic_block *blocks = self->function->blocks.items;
    uint32_t *ready = self->stack, count = 0;
    for (uint32_t i = 0; i < self->reached; i++)
        for (uint32_t k = 0, from = self->preorder[i]; k < blocks[from].successor_count; k++)
            self->nodes[blocks[from].successors[k]].waiting_for +=
                !descends_from(self, from, blocks[from].successors[k]);
    ready[count++] = 0;
    for (uint32_t order = 0; count; order++) {
        uint32_t best = 0;
        for (uint32_t i = 1; i < count; i++) {
            uint32_t own = depth_of(self->function, ready[i]), other = depth_of(self->function, ready[best]);
            best = own > other || (own == other && ready[i] < ready[best]) ? i : best;
        }
        uint32_t from = ready[best];
        ready[best] = ready[--count];
        blocks[from].order = order;
        for (uint32_t k = 0; k < blocks[from].successor_count; k++) {
            uint32_t to = blocks[from].successors[k];
            if (!descends_from(self, from, to) && --self->nodes[to].waiting_for == 0)
                ready[count++] = to;
        }
    }
}

/* ---- Rows ---- */

typedef struct lifetime {
    uint32_t last; /* the last instruction that names it, plus one */
    uint32_t row;  /* plus one */
    bool is_temporary;
} lifetime;

/* A temporary is written before it is read, within one basic block. Nearly all of a compiler's are. */
static void find_lifetimes(const ptx_function *function, lifetime *lives)
{
    for (uint32_t i = 0; i < function->code.count; i++) {
        const ptx_instruction *instruction = &function->code.items[i];
        for (int k = instruction->atom_count; k--;) { /* the sources first */
            const ptx_atom *atom = &instruction->atoms[k];
            lifetime *life = &lives[atom->name];
            if (atom->bank != BANK_REGISTER)
                continue;
            if (!life->last)
                life->is_temporary = atom->is_written && !instruction->has_guard;
            else if (function->code.items[life->last - 1].block != instruction->block)
                life->is_temporary = false;
            life->last = i + 1;
        }
    }
}

static ktune_status assign_rows(ptx_function *function, arena *memory)
{
    lifetime *lives = ARENA_NEW(memory, lifetime, function->name_count);
    uint32_t *spare = ARENA_NEW(memory, uint32_t, function->name_count), spare_count = 0;
    if (!lives || !spare)
        return KTUNE_NO_MEMORY;
    find_lifetimes(function, lives);
    function->row_count = 0;
    for (size_t i = 0; i < function->slots.count; i++) {
        ptx_atom *address = &function->slots.items[i].address;
        if (address->bank != BANK_REGISTER)
            continue;
        address->row = function->row_count++;
        lives[address->name] = (lifetime){.row = function->row_count};
    }
    for (uint32_t i = 0; i < function->code.count; i++) {
        const ptx_instruction *instruction = &function->code.items[i];
        ptx_atom *end = instruction->atoms + instruction->atom_count;
        for (ptx_atom *atom = instruction->atoms; atom < end; atom++) {
            lifetime *life = &lives[atom->name];
            if (atom->bank == BANK_REGISTER && !life->row)
                life->row = life->is_temporary && spare_count ? spare[--spare_count] : ++function->row_count;
            atom->row = atom->bank == BANK_REGISTER ? life->row - 1 : atom->row;
        }
        for (ptx_atom *atom = instruction->atoms; atom < end; atom++) {
            lifetime *life = &lives[atom->name];
            if (atom->bank == BANK_REGISTER && life->is_temporary && life->last == i + 1) {
                spare[spare_count++] = life->row;
                life->is_temporary = false;
            }
        }
    }
    return KTUNE_OK;
}

static ktune_status analyse(graph *self, arena *lasting)
{
    TRY(find_blocks(self->function, lasting));
    TRY(link_nodes(self));
    search_depth_first(self);
    TRY(find_loops(self));
    order_blocks(self);
    return assign_rows(self->function, self->memory);
}

ktune_status ptx_analyse_flow(ptx_function *function, arena *lasting)
{
    arena memory = {0};
    ktune_status status = analyse(&(graph){.function = function, .memory = &memory}, lasting);
    arena_free(&memory);
    return status;
}
