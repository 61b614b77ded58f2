"""The sets with real anomalies, as data.py cuts them from their public sources.

Each family yields names and tables, and takes a function from a path on GitHub to a local file.
A table holds training rows, whose ``_truth`` is -1, and then later rows, with 0 for a normal row
and 1 for an anomaly. A column of a view is named "view:column".
"""

import numpy as np
import pandas as pd

TRUTH = "_truth"
TRAINING = -1

PRODUCTS = "bottle capsule grid leather pill"
TRAINING_SHARE = 0.55  # of a product's images without a defect

NETWORK_VIEWS = {
    "basic": "duration protocol_type service flag src_bytes dst_bytes land wrong_fragment urgent",
    "content": "hot num_failed_logins logged_in num_compromised root_shell su_attempted num_root "
    "num_file_creations num_shells num_access_files num_outbound_cmds is_host_login is_guest_login",
    "time": "count srv_count serror_rate srv_serror_rate rerror_rate srv_rerror_rate same_srv_rate "
    "diff_srv_rate srv_diff_host_rate",
    "host": "dst_host_count dst_host_srv_count dst_host_same_srv_rate dst_host_diff_srv_rate "
    "dst_host_same_src_port_rate dst_host_srv_diff_host_rate dst_host_serror_rate "
    "dst_host_srv_serror_rate dst_host_rerror_rate dst_host_srv_rerror_rate",
}
NETWORK_TRAINING_LINES = 25_192  # NSL-KDD's "20 percent" subset
NORMAL_CONNECTIONS = 4500
ATTACKS = 500

RECORDS = """
AgriculturalLandUse BarExamPrediction BaseballPitchingAnomalies BehavioralTrials BirdMoult
BuildingDamage BuildingInspection BuildingMaintenance CarrefourSalesDefects CellMorphology
CodeCommitMetrics CodeQualityMetrics CourierShipmentStatus CreditRiskAssessment CrimeFraudDetection
CropProduction DrivingBehavior EconomicLifeExpectancy ElectionOutlier EnvironmentalAnomalies
FMCGSales FloodRisk FootballPlayAnomalies GameEngagement GeneticImmuneEscape InvestmentVote
LoanRepaymentTerms OrderFraudDetection PTENPhosphatase ProjectIssueTracking RacingMotion
RestaurantInspections RideFailure RidepoolingAnomalies SMSClassification SalesFraudDetection
SensorAnomaly ShuttleAnomaly ShuttleOutlier SmallBusinessLoans SoccerActions SoilComposition
SpotifyUserBehavior TextParsingStatus TranslationWorkflow UrbanPlantBenefits VoteOutcome
WaterChemistry WindowsEditionAnomaly WineFraud
"""
MAX_RECORDS = 2000  # in each part of a table

PUMP_RUNS = {"other": (1, 4, 6, 8, 11, 13), "valve1": range(0, 16, 2), "valve2": (0, 2)}
PUMP_VIEWS = {
    "vibration": ["Accelerometer1RMS", "Accelerometer2RMS"],
    "electric": ["Current", "Voltage"],
    "hydraulic": ["Pressure", "Volume Flow RateRMS"],
    "thermal": ["Temperature", "Thermocouple"],
}
PUMP_TRAINING_ROWS = 400

# By prefix: the servers, and the step that leaves a reading every five minutes.
SERVERS = {"omi": ("2 4 6 8 10 12", 1), "machine": ("1-6 2-1 2-7 3-3", 5)}

WATER_VIEWS = {"levels": "L_", "flows": "F_", "status": "S_", "pressures": "P_"}
# The start of each attack, and its hours. The file's own flag marks only a part of them.
WATER_ATTACKS = {
    "2016-09-13 23:00": 50,
    "2016-09-26 11:00": 24,
    "2016-10-09 09:00": 60,
    "2016-10-29 19:00": 94,
    "2016-11-26 17:00": 60,
    "2016-12-06 07:00": 94,
    "2016-12-14 15:00": 110,
}


def stack(training, later, is_anomaly):
    """Return one table of the training rows and the later rows, with its truth."""
    truth = np.append(np.full(len(training), TRAINING), is_anomaly)
    table = pd.concat([training, later], ignore_index=True)
    return table.join(pd.Series(truth, name=TRUTH, dtype="int8"))


def in_views(table, views):
    """Return the columns that the views list, each under the name "view:column"."""
    names = {column: f"{view}:{column}" for view, columns in views.items() for column in columns}
    return table[list(names)].rename(columns=names)


def numbered(matrix, prefix, first=0):
    """Return a matrix as a table, with columns such as x0 and x1."""
    return pd.DataFrame(matrix).rename(columns=lambda index: f"{prefix}{index + first}")


def draw(rows, count):
    """Return up to ``count`` of some row numbers, at random but in their order."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:count])


def defects(fetch):
    """Images of MVTec AD, as ADBench embedded them with two networks."""
    folder = "Minqi824/ADBench/3dac822/adbench/datasets"
    for product in PRODUCTS.split():
        resnet = np.load(fetch(f"{folder}/CV_by_ResNet18/MVTec-AD_{product}.npz"))
        vit = np.load(fetch(f"{folder}/CV_by_ViT/MVTec-AD_{product}.npz"))
        if not np.array_equal(resnet["y"], vit["y"]):
            raise ValueError(f"The two files of {product} do not list the same images.")
        table = numbered(resnet["X"], "resnet:r").join(numbered(vit["X"], "vit:v"))
        table = table.astype("float16").astype("float32")
        normal = np.flatnonzero(vit["y"] == 0)
        training = draw(normal, round(TRAINING_SHARE * len(normal)))
        later = np.random.default_rng(0).permutation(table.index.difference(training))
        yield product, stack(table.loc[training], table.loc[later], vit["y"][later])


def network(fetch):
    """NSL-KDD, with every second normal connection to train on, and 10% attacks later."""
    views = {view: columns.split() for view, columns in NETWORK_VIEWS.items()}
    names = [column for columns in views.values() for column in columns] + ["kind", "difficulty"]
    folder = "defcom17/NSL_KDD/master"
    earlier = pd.read_csv(
        fetch(f"{folder}/KDDTrain+.txt"), names=names, nrows=NETWORK_TRAINING_LINES
    )
    later = pd.read_csv(fetch(f"{folder}/KDDTest+.txt"), names=names)
    is_attack = (later["kind"] != "normal").to_numpy()
    normal = draw(np.flatnonzero(~is_attack), NORMAL_CONNECTIONS)
    rows = np.union1d(normal, draw(np.flatnonzero(is_attack), ATTACKS))
    training = in_views(earlier[earlier["kind"] == "normal"][::2], views)
    yield "nsl-kdd", stack(training, in_views(later.loc[rows], views), is_attack[rows])


def records(fetch):
    """Tables of OddBench, which come cut into normal training rows and later rows."""
    for name in RECORDS.split():
        file = np.load(fetch(f"psorus/Outformer/6d616c7/benchmarks/oddbench/{name}.npz"))
        training = numbered(file["train"], "x").sample(frac=1, random_state=0)[:MAX_RECORDS]
        later = numbered(file["test"], "x").sample(frac=1, random_state=0)[:MAX_RECORDS]
        yield name, stack(training, later, file["test_labels"].ravel()[later.index])


def pumps(fetch):
    """Runs of SKAB's test rig, each of which starts healthy."""
    for fault, runs in PUMP_RUNS.items():
        for run in runs:
            log = pd.read_csv(fetch(f"waico/SKAB/master/data/{fault}/{run}.csv"), sep=";")
            readings = in_views(log, PUMP_VIEWS)
            cut = PUMP_TRAINING_ROWS
            yield f"{fault}-{run}", stack(readings[:cut], readings[cut:], log["anomaly"][cut:])


def servers(fetch):
    """Metrics of servers from ASD and SMD, as InterFusion holds them."""
    # A pickle can run code, so the commit is named in full.
    folder = "zhhlee/InterFusion/4d6e3fc6d6354a0e9a2d7e8f6e1ffd0812424352/data/processed"
    for prefix, (numbers, step) in SERVERS.items():
        for number in numbers.split():
            name = f"{prefix}-{number}"
            training, later, labels = (
                np.asarray(pd.read_pickle(fetch(f"{folder}/{name}_{part}.pkl")), "float32")[::step]
                for part in ("train", "test", "test_label")
            )
            yield name, stack(numbered(training, "m", 1), numbered(later, "m", 1), labels)


def water(fetch):
    """BATADAL's year without attacks, and its half year with seven."""
    folder = "scy-phy/www.batadal.net/master/data"
    year = pd.read_csv(fetch(f"{folder}/BATADAL_dataset03.csv"), skipinitialspace=True)
    later = pd.read_csv(fetch(f"{folder}/BATADAL_dataset04.csv"), skipinitialspace=True)
    times = pd.to_datetime(later["DATETIME"], format="%d/%m/%y %H")
    is_attack = np.zeros(len(later), bool)
    for start, hours in WATER_ATTACKS.items():
        is_attack |= times.isin(pd.date_range(start, periods=hours, freq="h")).to_numpy()
    views = {view: year.filter(regex=f"^{prefix}").columns for view, prefix in WATER_VIEWS.items()}
    # Only the later file is rounded, which would give its rows away.
    training = in_views(year, views).astype(float).round(2)
    yield "dev", stack(training, in_views(later, views), is_attack)


FAMILIES = defects, network, records, pumps, servers, water
