/* Functions that test what may be patched. Those that start with "r_" must be refused. */
.macro function name
  .globl \name
  .type \name, @function
  .p2align 4
\name:
  .cfi_startproc
.endm
.macro end name
  .cfi_endproc
  .size \name, . - \name
.endm

  .text
function r_short
  mov %edi, %eax
  ret
end r_short

function r_loop_to_first_byte
1:
  sub $1, %rdi
  jg 1b
  mov $11, %eax
  ret
end r_loop_to_first_byte

function r_loop_to_third_byte
  xor %eax, %eax
1:
  add %edi, %eax
  sub $1, %edi
  jg 1b
  ret
end r_loop_to_third_byte

function r_loop_after_endbr
  endbr64
1:
  sub $1, %rdi
  jg 1b
  mov $12, %eax
  ret
end r_loop_after_endbr

function r_entered_from_afar
  inc %edi
.Lmiddle:
  lea 5(%rdi), %eax
  ret
end r_entered_from_afar
  .fill 300, 1, 0xcc
function t_enters_another
  add $100, %rdi
  jmp .Lmiddle
end t_enters_another

function r_entered_by_table
  xor %eax, %eax
2:
  add $3, %eax
  sub $1, %edi
  setle %cl
  movzbl %cl, %ecx
  lea .Ltable(%rip), %rdx
  movslq (%rdx,%rcx,4), %rcx
  add %rdx, %rcx
  jmp *%rcx
3:
  ret
end r_entered_by_table
  .section .rodata
.Ltable:
  .long 2b - .Ltable, 3b - .Ltable
  .text

  .globl r_no_cfi
  .type r_no_cfi, @function
r_no_cfi:
  mov $13, %eax
  ret
  .size r_no_cfi, . - r_no_cfi

function r_returns_within_patch
  push %rax
  .cfi_adjust_cfa_offset 8
  call *%rsi
  pop %rcx
  .cfi_adjust_cfa_offset -8
  ret
end r_returns_within_patch

function r_pops_return_address
  pop %rcx
  .cfi_adjust_cfa_offset -8
  .cfi_register %rip, %rcx
  mov $14, %eax
  jmp *%rcx
end r_pops_return_address

function t_endbr
  endbr64
  lea 15(%rdi), %eax
  nop
  ret
end t_endbr

function t_branches_at_once
  test %edi, %edi
  jz 1f
  js 1f
  mov $16, %eax
  ret
1:
  mov $17, %eax
  ret
end t_branches_at_once

/* The immediate comes after the distance. */
function t_uses_rip
  cmpl $18, .Leighteen(%rip)
  sete %al
  movzbl %al, %eax
  ret
end t_uses_rip
  .section .rodata
.Leighteen:
  .long 18
  .text

function t_touches_nothing
  nopl 0x100(%rax)
  ret
end t_touches_nothing

/* Returns 0 unless a register or a flag changed across a call that touches none. */
function keeps_registers
  .set value, 1
  .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
  mov $value, %\register
  .set value, value + 1
  .endr
  .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
  movq %r11, %xmm\number
  .endr
  stc
  call t_touches_nothing
  jnc 1f
  .set value, 1
  .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
  cmp $value, %\register
  jne 1f
  .set value, value + 1
  .endr
  .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
  movq %xmm\number, %rax
  cmp %rax, %r11
  jne 1f
  .endr
  xor %eax, %eax
  ret
1:
  mov $1, %eax
  ret
end keeps_registers

/* Calls its argument from more places than there are stubs. */
function calls_from_everywhere
  push %rbx
  .cfi_adjust_cfa_offset 8
  .cfi_rel_offset %rbx, 0
  mov %rdi, %rbx
  .rept 70000
  call *%rbx
  .endr
  pop %rbx
  .cfi_adjust_cfa_offset -8
  ret
end calls_from_everywhere

  .section .note.GNU-stack, "", @progbits
