description: Look for ways in which the change gives wrong results or is unsafe.
extends: process:reviewer
guidance: [lens_correctness]
