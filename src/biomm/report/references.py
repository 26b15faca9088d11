"""The bibliography of the Methods text, by in-text citation."""

REFERENCES = {
    "Berrett et al. 2020": "Berrett TB, Wang Y, Barber RF, Samworth RJ (2020). The conditional "
    "permutation test for independence while controlling for confounders. J R Stat Soc B 82:175.",
    "Breiman 2001": "Breiman L (2001). Random forests. Machine Learning 45:5.",
    "Chen and Schwarz 2017": "Chen J, Schwarz E (2017). BioMM: Biologically-informed Multi-stage "
    "Machine learning for identification of epigenetic fingerprints. arXiv:1712.00336.",
    "DeLong et al. 1988": "DeLong ER, DeLong DM, Clarke-Pearson DL (1988). Comparing the areas "
    "under two or more correlated receiver operating characteristic curves: a nonparametric "
    "approach. Biometrics 44:837.",
    "Elliott et al. 2014": "Elliott HR et al. (2014). Differences in smoking associated DNA "
    "methylation patterns in South Asians and Europeans. Clin Epigenetics 6:4.",
    "Freedman and Lane 1983": "Freedman D, Lane D (1983). A nonstochastic interpretation of "
    "reported significance levels. J Bus Econ Stat 1:292.",
    "Benjamini and Hochberg 1995": "Benjamini Y, Hochberg Y (1995). Controlling the false "
    "discovery rate: a practical and powerful approach to multiple testing. J R Stat Soc B 57:289.",
    "Cox 1972": "Cox DR (1972). Regression models and life-tables. J R Stat Soc B 34:187.",
    "Graf et al. 1999": "Graf E, Schmoor C, Sauerbrei W, Schumacher M (1999). Assessment and "
    "comparison of prognostic classification schemes for survival data. Stat Med 18:2529.",
    "Harrell et al. 1996": "Harrell FE, Lee KL, Mark DB (1996). Multivariable prognostic models: "
    "issues in developing models, evaluating assumptions and adequacy, and measuring and reducing "
    "errors. Stat Med 15:361.",
    "Hartung and Knapp 2001": "Hartung J, Knapp G (2001). On tests of the overall treatment effect "
    "in meta-analysis with normally distributed responses. Stat Med 20:1771.",
    "Meinshausen and Bühlmann 2010": "Meinshausen N, Bühlmann P (2010). Stability selection. "
    "J R Stat Soc B 72:417.",
    "Royston et al. 2004": "Royston P, Parmar MKB, Sylvester R (2004). Construction and validation "
    "of a prognostic model across several studies, with an application in superficial bladder "
    "cancer. Stat Med 23:907.",
    "Uno et al. 2011": "Uno H, Cai T, Pencina MJ, D'Agostino RB, Wei LJ (2011). On the "
    "C-statistics for evaluating overall adequacy of risk prediction procedures with censored "
    "survival data. Stat Med 30:1105.",
    "Vickers and Elkin 2006": "Vickers AJ, Elkin EB (2006). Decision curve analysis: a novel "
    "method for evaluating prediction models. Med Decis Making 26:565.",
    "Westfall and Young 1993": "Westfall PH, Young SS (1993). Resampling-based multiple testing. "
    "Wiley.",
    "Wolpert 1992": "Wolpert DH (1992). Stacked generalization. Neural Networks 5:241.",
    "Horvath 2013": "Horvath S (2013). DNA methylation age of human tissues and cell types. "
    "Genome Biol 14:R115.",
    "Houseman et al. 2012": "Houseman EA et al. (2012). DNA methylation arrays as surrogate "
    "measures of cell mixture distribution. BMC Bioinformatics 13:86.",
    "Li et al. 2018": "Li F, Morgan KL, Zaslavsky AM (2018). Balancing covariates via propensity "
    "score weighting. J Am Stat Assoc 113:390.",
}


def find_references(text: str) -> list[str]:
    """Return the references that `text` cites, as "Author (year)" or "(Author year)"."""
    plain_text = text.replace("(", "")
    return sorted(value for citation, value in REFERENCES.items() if citation in plain_text)
