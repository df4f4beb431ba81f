/** What a test's process prints last. An exit code of 0 alone could come from code under test that exits early. */
export const PASSED = "The test ran to its end.";

/** How long one test may take. */
export const TEST_SECONDS = 600;
