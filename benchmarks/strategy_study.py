"""Huo and de la Torre's simulation study, 24 conditions by 100 replications, with their Tables 1 to 3."""

import argparse

from skillsight.evaluation import analyse


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=100)
    analysis_result = analyse("strategies", replications=parser.parse_args().replications).to_dict()
    print(analysis_result["sentence"])
    for table in analysis_result["tables"]:
        columns, digits = table["columns"], 2 if table["name"] == "classification" else 3
        print(f"\n{table['title']}\n\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
        for row in zip(*columns.values(), strict=True):
            cells = (f"{cell:.{digits}f}" if isinstance(cell, float) else str(cell) for cell in row)
            print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
