// Finds a thread's whole stack from outside, by unwind rules and with no need of frame pointers.
#pragma once

#include "record/space.h"

struct stack_frame {
	uint32_t code;	   // The code id of the instruction, or a CODE_* placeholder.
	uint32_t function; // That of its function; the placeholder again; or 0 if there is none.
	uint64_t sp;	   // At the function's entry; 0 if that is not known.
	// The function that the instruction calls, if that is counted and known. Otherwise 0.
	uint32_t callee;
	bool counted, leaf, start_up, main;
	bool whole; // It was left by a tail call, and `code` is the function.
};

// Registers by their DWARF numbers.
struct machine {
	uint64_t values[CFI_PC + 1];
	uint32_t known; // A bit for each.
};

// All of them, of a thread that we have stopped.
struct machine machine_of(const struct user_regs_struct *regs, uint64_t pc);

struct unwinder *unwinder_new(void);
void unwinder_free(struct unwinder *unwinder);

// Replaces `frames` with the stack, innermost first. If its root was not reached, the last frame
// is CODE_UNKNOWN. Unless there is a copy, the thread must not be running.
// With a `copy` of the stack, from its pointer up, the thread's memory is not read for that.
void unwind_stack(struct tracee *thread, struct machine machine, const struct cursor *copy,
		  GArray *frames);

// Appends the code ids that have been met since the last call.
void unwinder_take_new_places(struct unwinder *unwinder, GArray *ids);

// tail_calls.c: adds the frames that tail calls have taken off the stack.
void restore_tail_calls(struct tracee *thread, GArray *frames);
