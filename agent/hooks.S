// The agent's entry points. All keep every register but the flags, and none touches vector state.
#include "agent/abi.h"

#include <asm/unistd.h>

	.intel_syntax noprefix
	.section .text.hooks, "ax"

// struct agent_exports
exports:
	.long site_hook - exports, entry_hook - exports
	.long start_timer - exports
	.long links - exports, notify - exports, notified - exports
	.long agent_peek - exports, peeked - exports
	.long injected - exports, injected_end - exports
	.long compiled - exports

// Counts a call that came through a function's patched entry.
// The stub has pushed rax and rcx, and gives the function's id in eax and its address in rcx.
	.p2align 6
entry_hook:
	push rdx
	push rsi
	push rdi
	lea rsi, [rsp + 48]			// The stack pointer at the entry.
	cmp gs:[ARENA_MARK_SP], rsi
	je .Lmarked
.Lcalled:
	mov rdx, [rsi]
	imul edi, edx, HASH_FACTOR
	shr edi, 14
	and edi, (CALLER_SETS - 1) * 64
	cmp gs:[rdi + ARENA_CALLERS], rdx
	jne .Lsecond_caller
.Lcaller:
	mov edx, esi
	cmp byte ptr gs:[rdi + ARENA_CALLERS + CALLER_PATH], 1
	ja .Lunknown
	lea ecx, [rbp - 8]
	cmove edx, ecx
	add edx, gs:[rdi + ARENA_CALLERS + CALLER_OFFSET]
	mov ecx, gs:[rdi + ARENA_CALLERS + CALLER_FUNCTION]
	add ecx, edx
	and edx, gs:[ARENA_SLOT_MASK]
	cmp gs:[rdx], ecx
	jne .Lunknown
	mov edx, gs:[rdx + 4]
	movzx ecx, word ptr gs:[rdi + ARENA_CALLERS + CALLER_CELL]
	mov edi, gs:[rdi + ARENA_CALLERS + CALLER_SITE]
.Lfind_callee:					// edx: the parent; edi: the site; ecx: its cell.
	test ecx, ecx
	jz .Lfind_edge
	add ecx, edx
	cmp gs:[rcx], eax
	jne .Lfind_edge
.Lcount:					// ecx: the struct callee.
	inc qword ptr gs:[rcx + CALLEE_CALLS]
	mov edx, gs:[rcx + CALLEE_CHILD]
	shl rdx, 32
	add eax, esi
	or rax, rdx
	and esi, gs:[ARENA_SLOT_MASK]
	mov gs:[rsi], rax
	pop rdi
	pop rsi
	pop rdx
	ret

.Lfind_edge:
	lea ecx, [rdi + rax * 8]
	add ecx, edx
	imul ecx, ecx, HASH_FACTOR
	bswap ecx
	shl rdx, 32
	or rdx, rdi
.Lprobe:
	and ecx, gs:[ARENA_EDGE_MASK]
	lea edi, [rcx + rcx * 2]
	shl edi, 3
	add edi, gs:[ARENA_EDGES]
	cmp gs:[rdi], rdx
	jne .Lnext_edge
	cmp gs:[rdi + EDGE_CALLEE], eax
	jne .Lnext_edge
	lea ecx, [rdi + EDGE_CALLEE]
	jmp .Lcount

.Lnext_edge:
	inc ecx
	cmp dword ptr gs:[rdi + 4], 0
	jne .Lprobe
	mov edi, SLOW_EDGE
	jmp slow

.Lsecond_caller:
	add edi, 32
	cmp gs:[rdi + ARENA_CALLERS], rdx
	je .Lcaller
.Lunknown:
	mov edi, SLOW_ENTRY
	jmp slow

.Lmarked:
	mov rdx, gs:[ARENA_MARK_TARGET]
	test rdx, rdx
	jz .Lunknown
	cmp rdx, rcx
	jne .Lcalled				// That jump went elsewhere, and has returned.
	mov ecx, gs:[ARENA_MARK_FUNCTION]
	add ecx, esi
	mov edx, esi
	and edx, gs:[ARENA_SLOT_MASK]
	cmp gs:[rdx], ecx
	jne .Lunknown
	mov qword ptr gs:[ARENA_MARK_SP], 0
	mov edx, gs:[rdx + 4]
	mov edi, gs:[ARENA_MARK_SITE]
	mov ecx, gs:[ARENA_MARK_CELL]
	jmp .Lfind_callee

// Counts a call that a site's stub could not. The stub has pushed rax and rcx. After its call come
// a short jump, and then the distance from there to its struct site.
site_hook:
	push rdx
	push rsi
	push rdi
	lea rsi, [rsp + 48]
	mov rax, [rsp + 24]
	movsxd rdx, dword ptr [rax + 2]
	add rdx, rax
	mov edi, SLOW_SITE

// Runs agent_count on the arena's own stack, as the thread's may be nearly full.
// edi: the reason; rsi: the stack pointer at the entry; rdx and eax: as the reason says.
slow:
	mov rcx, gs:[ARENA_SUPERVISOR]
	test dword ptr [rcx], SUPERVISOR_DIED
	jnz 1f					// New threads and children share this arena now.
	mov rcx, rsp
	mov rsp, gs:[ARENA_BASE]
	add rsp, ARENA_STACK_TOP
	push rcx
	push r8
	push r9
	push r10
	push r11
	push rbx				// From here down: struct request.
	push rbp
	push rsi
	push rdx
	push rax
	mov esi, edi
	mov rdx, rsp
	mov rdi, gs:[ARENA_BASE]
	sub rdi, ARENA_HEADER_SIZE
	call agent_count
	add rsp, 40
	pop r11
	pop r10
	pop r9
	pop r8
	pop rsp
	cmp dword ptr gs:[ARENA_SIGNALS_HELD], 0
	je 1f
	mov dword ptr gs:[ARENA_SIGNALS_HELD], 0	// Even if the supervisor has died since.
	push r10
	push r11
	mov eax, __NR_rt_sigprocmask
	mov edi, 2				// SIG_SETMASK
	mov rsi, gs:[ARENA_BASE]
	add rsi, ARENA_SIGNAL_MASK
	xor edx, edx
	mov r10d, 8
	syscall
	pop r11
	pop r10
1:	pop rdi
	pop rsi
	pop rdx
	ret

// Gives a new thread its clock, and deletes that of the arena's last owner. The thread has just
// returned from clone or exec, so rcx holds the place to resume and r11 is free: it points at the timer.
start_timer:
	lea rsp, [rsp - 128]
	push rax
	push rcx
	push rdx
	push rsi
	push rdi
	push r8
	push r10
	mov r8, r11
	mov edi, [r8 + TIMER_ID]
	test edi, edi
	js 1f
	mov dword ptr [r8 + TIMER_ID], -1
	mov eax, __NR_timer_delete
	syscall
1:	mov edi, 3				// CLOCK_THREAD_CPUTIME_ID
	lea rsi, [r8 + TIMER_EVENT]
	lea rdx, [r8 + TIMER_ID]
	mov eax, __NR_timer_create
	syscall
	test eax, eax
	mov edi, [r8 + TIMER_ID]
	cmovnz edi, eax				// On failure, no timer has that id.
	mov [r8 + TIMER_ID], edi
	xor esi, esi
	lea rdx, [r8 + TIMER_PERIOD]
	xor r10d, r10d
	mov eax, __NR_timer_settime
	syscall
	pop r10
	pop r8
	pop rdi
	pop rsi
	pop rdx
	pop rcx
	pop rax
	lea rsp, [rsp + 128]
	jmp rcx

// struct agent_links, which the supervisor fills in.
	.p2align 3
links:
	.quad 0, 0

// Stands in for the loader's empty debugger hook, and stops for the supervisor.
// SIGSTOP cannot be blocked, and unlike a trap it leaves the program's signal handling alone.
notify:
	push rax
	push rcx
	push rsi
	push rdi
	push r11
	mov rax, [rip + links + 8]
	cmp dword ptr [rax], 0			// RT_CONSISTENT
	jne 2f
1:	mov rax, [rip + links]
	test dword ptr [rax], SUPERVISOR_DIED
	jnz 2f
	mov eax, __NR_gettid
	syscall
	mov edi, eax
	mov esi, 19				// SIGSTOP
	mov eax, __NR_tkill
	syscall
notified:
	test eax, eax				// The supervisor answers with 1.
	jz 1b					// A SIGCONT threw the signal away.
2:	pop r11
	pop rdi
	pop rsi
	pop rcx
	pop rax
	ret

// uint64_t agent_peek(uint64_t address). After a fault the supervisor resumes it with 0.
	.globl agent_peek
	.hidden agent_peek
agent_peek:
	mov rax, [rdi]
peeked:
	ret

// Makes one system call for the supervisor, which then restores the thread itself. The rest runs
// only if the supervisor dies meanwhile, and restores the thread from a struct rescue.
injected:
	syscall
	mov eax, __NR_rt_sigprocmask
	mov edi, 2				// SIG_SETMASK
	mov rsi, rsp
	xor edx, edx
	mov r10d, 8
	syscall
	pop rax
	pop rax
	pop rdi
	pop rsi
	pop rdx
	pop r10
	pop r8
	pop r9
	pop rcx
	pop r11
	popfq
	ret 128
injected_end:

	.p2align 4
compiled:

	.section .note.GNU-stack, "", @progbits
