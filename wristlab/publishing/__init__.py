"""From the masters to what students and instructors receive."""
