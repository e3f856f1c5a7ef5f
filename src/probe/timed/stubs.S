/* SPDX-License-Identifier: MIT
 *
 * The way into and out of a timed function. It leaves every register and the flags as they were, since a
 * compiler that knows what a function touches keeps values in all the rest.
 *
 * Values are left just below the stack pointer in places. The kernel keeps signal handlers off those 128 bytes. */
#include "stubs.h"

.macro begin_function name
  .globl \name
  .hidden \name
  .type \name, @function
  .p2align 4
\name:
  .cfi_startproc
.endm

.macro end_function name
  .cfi_endproc
  .size \name, . - \name
.endm

.macro save registers:vararg
  .irp register, \registers
  push %\register
  .cfi_adjust_cfa_offset 8
  .endr
.endm

.macro restore registers:vararg
  .irp register, \registers
  pop %\register
  .cfi_adjust_cfa_offset -8
  .endr
.endm

/* Builds a SavedRegisters, and calls the hook with its address. Code with no vectors needs no aligned stack. */
.macro call_hook hook
  save rax
  lahf
  seto %al
  save rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
  mov %rsp, %rdi
  call \hook
  restore r11, r10, r9, r8, rdi, rsi, rdx, rcx
.endm

.macro restore_flags_and_rax
  restore rax
  add $127, %al
  sahf
  restore rax
.endm

  .text

/* A trampoline has pushed its site. The hook swaps that for the address at which the function goes on. */
begin_function cyclescope_timed_enter
  .cfi_def_cfa_offset 16
  save rax
  call_hook cyclescope_timed_on_entry
  mov %rax, 16(%rsp)
  test %rax, %rax
  jz 1f
  .cfi_remember_state
  restore_flags_and_rax
  lea 24(%rsp), %rsp
  .cfi_adjust_cfa_offset -24
  jmp *-24(%rsp)
1:
  .cfi_restore_state
  restore_flags_and_rax
  lea 16(%rsp), %rsp
  .cfi_adjust_cfa_offset -16
  jmp *-8(%rsp)
end_function cyclescope_timed_enter

/* The stub has put the real return address back. */
begin_function cyclescope_timed_leave
.Lleave:
  call_hook cyclescope_timed_on_return
  restore_flags_and_rax
  ret
end_function cyclescope_timed_leave

/* Calls rdi with the argument rsi, and keeps the x87, SSE, AVX and AVX-512 registers. */
begin_function cyclescope_timed_keeping_vectors
  save rbp
  .cfi_rel_offset %rbp, 0
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  mov %rdi, %r11
  mov %rsi, %rdi
  mov cyclescope_timed_vector_bytes(%rip), %rcx
  sub %rcx, %rsp
  and $-64, %rsp
  cmp $512, %rcx
  je 1f
  xor %edx, %edx
  .irp offset, 512, 520, 528, 536, 544, 552, 560, 568
  mov %rdx, \offset(%rsp)
  .endr
  mov $0xe7, %eax
  xsave64 (%rsp)
  call *%r11
  xor %edx, %edx
  mov $0xe7, %eax
  xrstor64 (%rsp)
  jmp 2f
1:
  fxsave64 (%rsp)
  call *%r11
  fxrstor64 (%rsp)
2:
  leave
  .cfi_def_cfa %rsp, 8
  .cfi_restore %rbp
  ret
end_function cyclescope_timed_keeping_vectors

/* Each stub stands for one return address for good, so a return through it is right whatever has become of the
 * call's other state. It calls the function itself, which keeps the processor's prediction of returns in step.
 * The recorder's unwinder knows the section's name and the stub's shape. */
  .section .cyclescope_stubs, "ax", @progbits
  .p2align 12
begin_function cyclescope_timed_stubs
  .cfi_personality 0x1b, cyclescope_timed_personality
  /* The CFA is rsp + 1, and 8 more after the push. With plain rsp, libgcc would take the stub for its caller.
   * breg7 1; breg16 0; lit15; and; lit10; ge; lit3; shl; plus */
  .cfi_escape 0x0f, 11, 0x77, 1, 0x80, 0, 0x3f, 0x1a, 0x3a, 0x2a, 0x33, 0x24, 0x22
  /* The caller's rsp is the CFA less 1: lit1; minus */
  .cfi_escape 0x16, 7, 2, 0x31, 0x1c
  /* The return address is the operand of the push.
   * breg16 0; const1s -16; and; plus_uconst 6; dup; deref_size 4; plus; plus_uconst 4; deref */
  .cfi_escape 0x16, 16, 14, 0x80, 0, 0x09, 0xf0, 0x1a, 0x23, 6, 0x12, 0x94, 4, 0x22, 0x23, 4, 0x06
  .set .Lindex, 0
  .rept 1 << STUB_BITS
  call *-16(%rsp)
  push cyclescope_timed_return_addresses + 8 * .Lindex(%rip)
  .byte 0xe9
  .long .Lleave - . - 4
  int3
  .set .Lindex, .Lindex + 1
  .endr
end_function cyclescope_timed_stubs

  .section .note.GNU-stack, "", @progbits
