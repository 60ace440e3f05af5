// A condition that the compiler cannot know. The interest is in the goal that it guards.
PROBE { return argument_count < ONE_OF(1, 9); }
