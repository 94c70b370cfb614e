description: Look at whether the change fits its goal and the code around it.
extends: process:reviewer
guidance: [lens_design]
