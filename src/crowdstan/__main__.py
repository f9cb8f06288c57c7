from crowdstan._apps.cli import program

program()
