description: Look at whether the tests would catch this change going wrong.
extends: process:reviewer
guidance: [lens_tests]
