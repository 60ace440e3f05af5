"""Ask angr whether some standard input takes a program to a function."""

import argparse

import angr
import claripy


def reach(program: str, goal: str, size: int) -> str:
    """Search breadth first, with the program's libraries loaded."""
    project = angr.Project(program, auto_load_libs=True)
    content = claripy.BVS("input", 8 * size)
    stdin = angr.SimFileStream(name="stdin", content=content, has_end=True)
    paths = project.factory.simulation_manager(project.factory.entry_state(stdin=stdin))
    paths.explore(find=project.loader.find_symbol(goal).rebased_addr)
    if paths.found:
        paths.found[0].solver.eval(content)
        return "reachable"
    return "unknown" if paths.errored else "unreachable"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("goal", help="the name of a function")
    parser.add_argument("size", type=int, help="the length of the input in bytes")
    arguments = parser.parse_args()
    print(reach(arguments.program, arguments.goal, arguments.size))


if __name__ == "__main__":
    main()
