"""This course's settings. `wristlab grade`, `nbgrader` and Formgrader all read them."""

c = get_config()  # type: ignore[name-defined]  # noqa: F821

c.CourseDirectory.course_id = "wristlab"
c.CourseDirectory.solution_directory = "solutions"

# Late work loses this share of its marks for each day, or part of one, after the grace period.
# It applies only to assignments that have a due date.
c.LatePolicy.percent_per_day = 10
c.LatePolicy.grace_minutes = 15

# The sandbox and its limits (docs/sandbox.md).
c.Grading.sandbox = True
c.Grading.seconds = 30
c.Grading.memory_mb = 1500

# These make nbgrader's own commands and buttons use Wristlab's grader.
c.Autograde.exporter_class = "wristlab.grading.plugins.GradingExporter"
c.GenerateFeedback.exporter_class = "wristlab.grading.plugins.FeedbackExporter"
c.GenerateFeedback.force = True  # or feedback written before marks were typed would stay
c.GenerateAssignment.pre_convert_hook = "wristlab.grading.plugins.allow_changed_cells"
c.AssignLatePenalties.plugin_class = "wristlab.grading.late.LatePolicy"
c.ExportApp.plugin_class = "wristlab.grading.plugins.StatusExport"
c.ZipCollectApp.extractor_plugin = "wristlab.grading.plugins.LmsExtractor"
c.FileNameCollectorPlugin.named_regexp = r".*/(?P<student_id>[^/]+)/(?P<file_id>[^/]+)$"
c.FileNameCollectorPlugin.valid_ext = [".ipynb", ".py", ".json", ".txt", ".csv"]
