#include "record/ring.h"

#include <asm/perf_regs.h>
#include <string.h>
#include <sys/mman.h>

enum {
	PAGE = 4096,
	STACK_SIZE = 32 << 10,
	RING_SIZE = 1 << 20,
};

// From AX to FLAGS, and from R8 to R15.
#define REGISTERS \
	(((UINT64_C(1) << (PERF_REG_X86_FLAGS + 1)) - 1) | UINT64_C(0xff) << PERF_REG_X86_R8)

struct ring {
	struct perf_event_mmap_page *control;
	uint64_t lost;
	uint8_t record[UINT16_MAX + 1];
};

void ring_describe(struct perf_event_attr *attributes)
{
	attributes->sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attributes->sample_regs_user = REGISTERS;
	attributes->sample_stack_user = STACK_SIZE;
	attributes->remove_on_exec = true;
}

struct ring *ring_new(int fd)
{
	void *pages = mmap(NULL, PAGE + RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (pages == MAP_FAILED)
		return NULL;
	struct ring *ring = g_new(struct ring, 1);
	ring->control = pages;
	ring->lost = 0;
	return ring;
}

void ring_free(struct ring *ring)
{
	if (ring)
		munmap(ring->control, PAGE + RING_SIZE);
	g_free(ring);
}

// Copies out the next record, which may wrap around the ring's end, and gives its type; or 0.
static uint32_t take_record(struct ring *ring, struct cursor *body)
{
	const uint8_t *data = (const uint8_t *)ring->control + PAGE;
	uint64_t tail = ring->control->data_tail, at = tail % RING_SIZE;
	if (tail == __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE))
		return 0;
	struct perf_event_header header;
	memcpy(&header, data + at, sizeof(header));
	size_t first = MIN(header.size, RING_SIZE - at);
	memcpy(ring->record, data + at, first);
	memcpy(ring->record + first, data, header.size - first);
	__atomic_store_n(&ring->control->data_tail, tail + header.size, __ATOMIC_RELEASE);
	*body = (struct cursor){ring->record, header.size, sizeof(header)};
	return header.type;
}

static bool read_sample(struct cursor *in, struct ring_sample *sample)
{
	struct user_regs_struct *r = &sample->regs;
	unsigned long long *const order[] = {
		&r->rax,    &r->rbx, &r->rcx, &r->rdx, &r->rsi, &r->rdi, &r->rbp, &r->rsp, &r->rip,
		&r->eflags, &r->r8,  &r->r9,  &r->r10, &r->r11, &r->r12, &r->r13, &r->r14, &r->r15};
	if (cursor_uint(in, 8) != PERF_SAMPLE_REGS_ABI_64)
		return false;
	*r = (struct user_regs_struct){.orig_rax = -1};
	for (size_t i = 0; i < G_N_ELEMENTS(order); i++)
		*order[i] = cursor_uint(in, 8);
	uint64_t room = cursor_uint(in, 8);
	const uint8_t *stack = cursor_bytes(in, room);
	uint64_t used = room ? cursor_uint(in, 8) : 0;
	sample->stack = (struct cursor){stack, MIN(used, room)};
	sample->cut = used == room;
	return !in->failed;
}

bool ring_next(struct ring *ring, struct ring_sample *sample)
{
	struct cursor in;
	for (uint32_t type; (type = take_record(ring, &in));) {
		if (type == PERF_RECORD_LOST && cursor_bytes(&in, 8))
			ring->lost += cursor_uint(&in, 8);
		if (type == PERF_RECORD_SAMPLE && read_sample(&in, sample)) {
			sample->periods = 1 + ring->lost;
			ring->lost = 0;
			return true;
		}
	}
	return false;
}
