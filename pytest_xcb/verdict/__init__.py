"""The rules that turn named test results into a verdict. Nothing here touches a process, clock or file."""
