<?xml version="1.0" encoding="UTF-8"?>
<sbml xmlns="http://www.sbml.org/sbml/level3/version2/core" level="3" version="2">
  <model id="jak2_stat5_decoupled" name="JAK2/STAT5, decoupled" substanceUnits="zmol" timeUnits="min" extentUnits="zmol">
    <notes>
      <body xmlns="http://www.w3.org/1999/xhtml">
        <p>Epo activates JAK2 and STAT5, which induces the inhibitors CIS and SOCS3. The parameter values are round numbers for illustration, not a fit.</p>
        <p>Equations from Appendix A.2 of Hug S (2014). From low-dimensional model selection to high-dimensional inference: tailoring Bayesian methods to biological dynamical systems. Thesis, Technische Universität München.</p>
        <p>The model is that of Bachmann J, Raue A, Schilling M, Böhm M, Kreutz C, et al. (2011). Division of labor by dual feedback regulators controls JAK2/STAT5 signaling over broad ligand range. Molecular Systems Biology 7, 516.</p>
        <p>The thesis prints v17 and v26 with a minus sign; transcription is positive. Switches for actinomycin D and overexpression are added, named as in the published condition table.</p>
        <p>Parameters are decoupled from the concentration scales as in Raue A, Schilling M, Bachmann J, et al. (2013). Lessons learned from quantitative dynamical modeling in systems biology. PLoS ONE 8(9), e74335. doi:10.1371/journal.pone.0074335.</p>
      </body>
    </notes>
    <listOfUnitDefinitions>
      <unitDefinition id="min">
        <listOfUnits>
          <unit kind="second" exponent="1" scale="0" multiplier="60"/>
        </listOfUnits>
      </unitDefinition>
      <unitDefinition id="zmol">
        <listOfUnits>
          <unit kind="mole" exponent="1" scale="-21" multiplier="1"/>
        </listOfUnits>
      </unitDefinition>
      <unitDefinition id="pl">
        <listOfUnits>
          <unit kind="litre" exponent="1" scale="-12" multiplier="1"/>
        </listOfUnits>
      </unitDefinition>
      <unitDefinition id="per_min">
        <listOfUnits>
          <unit kind="second" exponent="-1" scale="0" multiplier="60"/>
        </listOfUnits>
      </unitDefinition>
      <unitDefinition id="per_nM">
        <listOfUnits>
          <unit kind="mole" exponent="-1" scale="-9" multiplier="1"/>
          <unit kind="litre" exponent="1" scale="0" multiplier="1"/>
        </listOfUnits>
      </unitDefinition>
      <unitDefinition id="nM">
        <listOfUnits>
          <unit kind="mole" exponent="1" scale="-9" multiplier="1"/>
          <unit kind="litre" exponent="-1" scale="0" multiplier="1"/>
        </listOfUnits>
      </unitDefinition>
    </listOfUnitDefinitions>
    <listOfCompartments>
      <compartment id="cyt" name="Cytoplasm" spatialDimensions="3" size="0.4" units="pl" constant="true"/>
      <compartment id="nuc" name="Nucleus" spatialDimensions="3" size="0.275" units="pl" constant="true"/>
    </listOfCompartments>
    <listOfSpecies>
      <species id="EpoRJAK2" name="Inactive receptor complex" compartment="cyt" substanceUnits="zmol" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="EpoRpJAK2" name="Complex with active JAK2" compartment="cyt" initialConcentration="0" substanceUnits="zmol" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="p1EpoRpJAK2" name="Active complex, first receptor site phosphorylated" compartment="cyt" initialConcentration="0" substanceUnits="zmol" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="p2EpoRpJAK2" name="Active complex, second receptor site phosphorylated" compartment="cyt" initialConcentration="0" substanceUnits="zmol" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="p12EpoRpJAK2" name="Active complex, both receptor sites phosphorylated" compartment="cyt" initialConcentration="0" substanceUnits="zmol" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="EpoRJAK2_CIS" name="CIS on the receptor" compartment="cyt" substanceUnits="zmol" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="SHP1" name="Inactive SHP1" compartment="cyt" substanceUnits="zmol" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="SHP1Act" name="Active SHP1" compartment="cyt" initialConcentration="0" substanceUnits="zmol" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="STAT5" name="Unphosphorylated STAT5" compartment="cyt" substanceUnits="zmol" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="pSTAT5" name="Cytoplasmic phosphorylated STAT5" compartment="cyt" initialConcentration="0" substanceUnits="zmol" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="npSTAT5" name="Nuclear phosphorylated STAT5" compartment="nuc" initialConcentration="0" substanceUnits="zmol" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="CISnRNA1" name="Nuclear CIS mRNA, stage 1" compartment="nuc" initialConcentration="0" substanceUnits="zmol" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="CISnRNA2" name="Nuclear CIS mRNA, stage 2" compartment="nuc" initialConcentration="0" substanceUnits="zmol" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="CISnRNA3" name="Nuclear CIS mRNA, stage 3" compartment="nuc" initialConcentration="0" substanceUnits="zmol" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="CISnRNA4" name="Nuclear CIS mRNA, stage 4" compartment="nuc" initialConcentration="0" substanceUnits="zmol" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="CISnRNA5" name="Nuclear CIS mRNA, stage 5" compartment="nuc" initialConcentration="0" substanceUnits="zmol" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="CISRNA" name="Cytoplasmic CIS mRNA" compartment="cyt" initialConcentration="0" substanceUnits="zmol" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="CIS" name="CIS" compartment="cyt" substanceUnits="zmol" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="SOCS3nRNA1" name="Nuclear SOCS3 mRNA, stage 1" compartment="nuc" initialConcentration="0" substanceUnits="zmol" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="SOCS3nRNA2" name="Nuclear SOCS3 mRNA, stage 2" compartment="nuc" initialConcentration="0" substanceUnits="zmol" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="SOCS3nRNA3" name="Nuclear SOCS3 mRNA, stage 3" compartment="nuc" initialConcentration="0" substanceUnits="zmol" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="SOCS3nRNA4" name="Nuclear SOCS3 mRNA, stage 4" compartment="nuc" initialConcentration="0" substanceUnits="zmol" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="SOCS3nRNA5" name="Nuclear SOCS3 mRNA, stage 5" compartment="nuc" initialConcentration="0" substanceUnits="zmol" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="SOCS3RNA" name="Cytoplasmic SOCS3 mRNA" compartment="cyt" initialConcentration="0" substanceUnits="zmol" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="SOCS3" name="SOCS3" compartment="cyt" substanceUnits="zmol" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
    </listOfSpecies>
    <listOfParameters>
      <parameter id="JAK2ActEpo" name="Activation of JAK2 per unit of Epo" value="500000" units="per_min" constant="true"/>
      <parameter id="JAK2EpoRDeaSHP1" name="Deactivation of the receptor complex by SHP1" value="100" units="per_min" constant="true"/>
      <parameter id="EpoRActJAK2" name="Phosphorylation of the receptor by JAK2" value="0.3" units="per_min" constant="true"/>
      <parameter id="EpoRCISInh" name="Inhibition of the receptor by bound CIS" value="100000" units="per_nM" constant="true"/>
      <parameter id="EpoRCISRemove" name="Removal of CIS from the receptor" value="5" units="per_min" constant="true"/>
      <parameter id="SHP1ActEpoR" name="Activation of SHP1 by the receptor" value="0.002" units="per_min" constant="true"/>
      <parameter id="SHP1Dea" name="Deactivation of SHP1" value="0.01" units="per_min" constant="true"/>
      <parameter id="SHP1ProOE" name="Overexpressed SHP1 relative to the wild type" value="3" units="dimensionless" constant="true"/>
      <parameter id="STAT5ActJAK2" name="Phosphorylation of STAT5 by JAK2" value="0.1" units="per_min" constant="true"/>
      <parameter id="STAT5ActEpoR" name="Phosphorylation of STAT5 at the receptor" value="30" units="per_min" constant="true"/>
      <parameter id="STAT5Imp" name="Nuclear import of STAT5" value="0.03" units="per_min" constant="true"/>
      <parameter id="STAT5Exp" name="Nuclear export of STAT5" value="0.1" units="per_min" constant="true"/>
      <parameter id="CISRNAEqc" name="Scale of CIS mRNA" value="1" units="nM" constant="true"/>
      <parameter id="CISRNADelay" name="Processing of CIS mRNA" value="0.1" units="per_min" constant="true"/>
      <parameter id="CISRNATurn" name="Turnover of CIS mRNA" value="100" units="per_min" constant="true"/>
      <parameter id="CISEqc" name="Scale of CIS" value="400" units="nM" constant="true"/>
      <parameter id="CISEqcOE" name="Overexpressed CIS relative to CISEqc" value="0.5" units="dimensionless" constant="true"/>
      <parameter id="CISTurn" name="Turnover of CIS" value="0.01" units="per_min" constant="true"/>
      <parameter id="CISInh" name="Inhibition by CIS" value="1000000" units="dimensionless" constant="true"/>
      <parameter id="SOCS3RNAEqc" name="Scale of SOCS3 mRNA" value="1" units="nM" constant="true"/>
      <parameter id="SOCS3RNADelay" name="Processing of SOCS3 mRNA" value="1" units="per_min" constant="true"/>
      <parameter id="SOCS3RNATurn" name="Turnover of SOCS3 mRNA" value="0.01" units="per_min" constant="true"/>
      <parameter id="SOCS3Eqc" name="Scale of SOCS3" value="200" units="nM" constant="true"/>
      <parameter id="SOCS3EqcOE" name="Overexpressed SOCS3 relative to SOCS3Eqc" value="0.5" units="dimensionless" constant="true"/>
      <parameter id="SOCS3Turn" name="Turnover of SOCS3" value="100" units="per_min" constant="true"/>
      <parameter id="SOCS3Inh" name="Inhibition by SOCS3" value="10" units="dimensionless" constant="true"/>
      <parameter id="init_EpoRJAK2" name="Initial receptor complex" value="4" units="nM" constant="true"/>
      <parameter id="init_SHP1" name="Initial SHP1" value="25" units="nM" constant="true"/>
      <parameter id="init_STAT5" name="Initial STAT5" value="80" units="nM" constant="true"/>
      <parameter id="Epo" name="Epo dose, in units per cell" value="1.25e-07" units="dimensionless" constant="true"/>
      <parameter id="ActD" name="Transcription: 1 untreated, 0 with actinomycin D" value="1" units="dimensionless" constant="true"/>
      <parameter id="CISoe" name="Switch: CIS is overexpressed" value="0" units="dimensionless" constant="true"/>
      <parameter id="SOCS3oe" name="Switch: SOCS3 is overexpressed" value="0" units="dimensionless" constant="true"/>
      <parameter id="init_CIS_multiplier" name="Switch: CIS starts at its overexpressed level" value="0" units="dimensionless" constant="true"/>
      <parameter id="init_SOCS3_multiplier" name="Switch: SOCS3 starts at its overexpressed level" value="0" units="dimensionless" constant="true"/>
      <parameter id="init_SHP1_multiplier" name="Switch: SHP1 is overexpressed" value="0" units="dimensionless" constant="true"/>
      <parameter id="init_EpoRJAK2_CIS" name="Initial CIS on the receptor" value="0" units="nM" constant="true"/>
    </listOfParameters>
    <listOfInitialAssignments>
      <initialAssignment symbol="EpoRJAK2">
        <math xmlns="http://www.w3.org/1998/Math/MathML">
          <ci> init_EpoRJAK2 </ci>
        </math>
      </initialAssignment>
      <initialAssignment symbol="EpoRJAK2_CIS">
        <math xmlns="http://www.w3.org/1998/Math/MathML">
          <ci> init_EpoRJAK2_CIS </ci>
        </math>
      </initialAssignment>
      <initialAssignment symbol="SHP1">
        <math xmlns="http://www.w3.org/1998/Math/MathML" xmlns:sbml="http://www.sbml.org/sbml/level3/version2/core">
          <apply>
            <times/>
            <ci> init_SHP1 </ci>
            <apply>
              <plus/>
              <cn sbml:units="dimensionless" type="integer"> 1 </cn>
              <apply>
                <times/>
                <ci> init_SHP1_multiplier </ci>
                <ci> SHP1ProOE </ci>
              </apply>
            </apply>
          </apply>
        </math>
      </initialAssignment>
      <initialAssignment symbol="STAT5">
        <math xmlns="http://www.w3.org/1998/Math/MathML">
          <ci> init_STAT5 </ci>
        </math>
      </initialAssignment>
      <initialAssignment symbol="CIS">
        <math xmlns="http://www.w3.org/1998/Math/MathML">
          <apply>
            <times/>
            <ci> init_CIS_multiplier </ci>
            <ci> CISEqc </ci>
            <ci> CISEqcOE </ci>
          </apply>
        </math>
      </initialAssignment>
      <initialAssignment symbol="SOCS3">
        <math xmlns="http://www.w3.org/1998/Math/MathML">
          <apply>
            <times/>
            <ci> init_SOCS3_multiplier </ci>
            <ci> SOCS3Eqc </ci>
            <ci> SOCS3EqcOE </ci>
          </apply>
        </math>
      </initialAssignment>
    </listOfInitialAssignments>
    <listOfReactions>
      <reaction id="v1" name="Activation of JAK2" reversible="false">
        <listOfReactants>
          <speciesReference species="EpoRJAK2" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="EpoRpJAK2" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <listOfModifiers>
          <modifierSpeciesReference species="SOCS3"/>
        </listOfModifiers>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML" xmlns:sbml="http://www.sbml.org/sbml/level3/version2/core">
            <apply>
              <divide/>
              <apply>
                <times/>
                <ci> cyt </ci>
                <ci> JAK2ActEpo </ci>
                <ci> Epo </ci>
                <ci> EpoRJAK2 </ci>
              </apply>
              <apply>
                <plus/>
                <apply>
                  <times/>
                  <ci> SOCS3 </ci>
                  <apply>
                    <divide/>
                    <ci> SOCS3Inh </ci>
                    <ci> SOCS3Eqc </ci>
                  </apply>
                </apply>
                <cn sbml:units="dimensionless" type="integer"> 1 </cn>
              </apply>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v2" name="Deactivation of EpoRpJAK2" reversible="false">
        <listOfReactants>
          <speciesReference species="EpoRpJAK2" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="EpoRJAK2" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <listOfModifiers>
          <modifierSpeciesReference species="SHP1Act"/>
        </listOfModifiers>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> cyt </ci>
              <apply>
                <divide/>
                <ci> JAK2EpoRDeaSHP1 </ci>
                <ci> init_SHP1 </ci>
              </apply>
              <ci> SHP1Act </ci>
              <ci> EpoRpJAK2 </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v3" name="Phosphorylation of site 1 in EpoRpJAK2" reversible="false">
        <listOfReactants>
          <speciesReference species="EpoRpJAK2" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="p1EpoRpJAK2" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <listOfModifiers>
          <modifierSpeciesReference species="SOCS3"/>
        </listOfModifiers>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML" xmlns:sbml="http://www.sbml.org/sbml/level3/version2/core">
            <apply>
              <divide/>
              <apply>
                <times/>
                <ci> cyt </ci>
                <ci> EpoRActJAK2 </ci>
                <ci> EpoRpJAK2 </ci>
              </apply>
              <apply>
                <plus/>
                <apply>
                  <times/>
                  <ci> SOCS3 </ci>
                  <apply>
                    <divide/>
                    <ci> SOCS3Inh </ci>
                    <ci> SOCS3Eqc </ci>
                  </apply>
                </apply>
                <cn sbml:units="dimensionless" type="integer"> 1 </cn>
              </apply>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v4" name="Phosphorylation of site 2 in EpoRpJAK2" reversible="false">
        <listOfReactants>
          <speciesReference species="EpoRpJAK2" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="p2EpoRpJAK2" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <listOfModifiers>
          <modifierSpeciesReference species="EpoRJAK2_CIS"/>
          <modifierSpeciesReference species="SOCS3"/>
        </listOfModifiers>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML" xmlns:sbml="http://www.sbml.org/sbml/level3/version2/core">
            <apply>
              <divide/>
              <apply>
                <divide/>
                <apply>
                  <times/>
                  <cn sbml:units="dimensionless" type="integer"> 3 </cn>
                  <ci> cyt </ci>
                  <ci> EpoRActJAK2 </ci>
                  <ci> EpoRpJAK2 </ci>
                </apply>
                <apply>
                  <plus/>
                  <apply>
                    <times/>
                    <ci> SOCS3 </ci>
                    <apply>
                      <divide/>
                      <ci> SOCS3Inh </ci>
                      <ci> SOCS3Eqc </ci>
                    </apply>
                  </apply>
                  <cn sbml:units="dimensionless" type="integer"> 1 </cn>
                </apply>
              </apply>
              <apply>
                <plus/>
                <apply>
                  <times/>
                  <ci> EpoRCISInh </ci>
                  <ci> EpoRJAK2_CIS </ci>
                </apply>
                <cn sbml:units="dimensionless" type="integer"> 1 </cn>
              </apply>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v5" name="Phosphorylation of site 2 in p1EpoRpJAK2" reversible="false">
        <listOfReactants>
          <speciesReference species="p1EpoRpJAK2" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="p12EpoRpJAK2" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <listOfModifiers>
          <modifierSpeciesReference species="EpoRJAK2_CIS"/>
          <modifierSpeciesReference species="SOCS3"/>
        </listOfModifiers>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML" xmlns:sbml="http://www.sbml.org/sbml/level3/version2/core">
            <apply>
              <divide/>
              <apply>
                <divide/>
                <apply>
                  <times/>
                  <cn sbml:units="dimensionless" type="integer"> 3 </cn>
                  <ci> cyt </ci>
                  <ci> EpoRActJAK2 </ci>
                  <ci> p1EpoRpJAK2 </ci>
                </apply>
                <apply>
                  <plus/>
                  <apply>
                    <times/>
                    <ci> SOCS3 </ci>
                    <apply>
                      <divide/>
                      <ci> SOCS3Inh </ci>
                      <ci> SOCS3Eqc </ci>
                    </apply>
                  </apply>
                  <cn sbml:units="dimensionless" type="integer"> 1 </cn>
                </apply>
              </apply>
              <apply>
                <plus/>
                <apply>
                  <times/>
                  <ci> EpoRCISInh </ci>
                  <ci> EpoRJAK2_CIS </ci>
                </apply>
                <cn sbml:units="dimensionless" type="integer"> 1 </cn>
              </apply>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v6" name="Phosphorylation of site 1 in p2EpoRpJAK2" reversible="false">
        <listOfReactants>
          <speciesReference species="p2EpoRpJAK2" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="p12EpoRpJAK2" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <listOfModifiers>
          <modifierSpeciesReference species="SOCS3"/>
        </listOfModifiers>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML" xmlns:sbml="http://www.sbml.org/sbml/level3/version2/core">
            <apply>
              <divide/>
              <apply>
                <times/>
                <ci> cyt </ci>
                <ci> EpoRActJAK2 </ci>
                <ci> p2EpoRpJAK2 </ci>
              </apply>
              <apply>
                <plus/>
                <apply>
                  <times/>
                  <ci> SOCS3 </ci>
                  <apply>
                    <divide/>
                    <ci> SOCS3Inh </ci>
                    <ci> SOCS3Eqc </ci>
                  </apply>
                </apply>
                <cn sbml:units="dimensionless" type="integer"> 1 </cn>
              </apply>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v7" name="Deactivation of p1EpoRpJAK2" reversible="false">
        <listOfReactants>
          <speciesReference species="p1EpoRpJAK2" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="EpoRJAK2" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <listOfModifiers>
          <modifierSpeciesReference species="SHP1Act"/>
        </listOfModifiers>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> cyt </ci>
              <apply>
                <divide/>
                <ci> JAK2EpoRDeaSHP1 </ci>
                <ci> init_SHP1 </ci>
              </apply>
              <ci> SHP1Act </ci>
              <ci> p1EpoRpJAK2 </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v8" name="Deactivation of p2EpoRpJAK2" reversible="false">
        <listOfReactants>
          <speciesReference species="p2EpoRpJAK2" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="EpoRJAK2" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <listOfModifiers>
          <modifierSpeciesReference species="SHP1Act"/>
        </listOfModifiers>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> cyt </ci>
              <apply>
                <divide/>
                <ci> JAK2EpoRDeaSHP1 </ci>
                <ci> init_SHP1 </ci>
              </apply>
              <ci> SHP1Act </ci>
              <ci> p2EpoRpJAK2 </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v9" name="Deactivation of p12EpoRpJAK2" reversible="false">
        <listOfReactants>
          <speciesReference species="p12EpoRpJAK2" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="EpoRJAK2" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <listOfModifiers>
          <modifierSpeciesReference species="SHP1Act"/>
        </listOfModifiers>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> cyt </ci>
              <apply>
                <divide/>
                <ci> JAK2EpoRDeaSHP1 </ci>
                <ci> init_SHP1 </ci>
              </apply>
              <ci> SHP1Act </ci>
              <ci> p12EpoRpJAK2 </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v10" name="Removal of CIS from the receptor" reversible="false">
        <listOfReactants>
          <speciesReference species="EpoRJAK2_CIS" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfModifiers>
          <modifierSpeciesReference species="p1EpoRpJAK2"/>
          <modifierSpeciesReference species="p12EpoRpJAK2"/>
        </listOfModifiers>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> cyt </ci>
              <apply>
                <divide/>
                <ci> EpoRCISRemove </ci>
                <ci> init_EpoRJAK2 </ci>
              </apply>
              <ci> EpoRJAK2_CIS </ci>
              <apply>
                <plus/>
                <ci> p1EpoRpJAK2 </ci>
                <ci> p12EpoRpJAK2 </ci>
              </apply>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v11" name="Activation of SHP1" reversible="false">
        <listOfReactants>
          <speciesReference species="SHP1" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="SHP1Act" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <listOfModifiers>
          <modifierSpeciesReference species="EpoRpJAK2"/>
          <modifierSpeciesReference species="p1EpoRpJAK2"/>
          <modifierSpeciesReference species="p2EpoRpJAK2"/>
          <modifierSpeciesReference species="p12EpoRpJAK2"/>
        </listOfModifiers>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> cyt </ci>
              <apply>
                <divide/>
                <ci> SHP1ActEpoR </ci>
                <ci> init_EpoRJAK2 </ci>
              </apply>
              <ci> SHP1 </ci>
              <apply>
                <plus/>
                <ci> EpoRpJAK2 </ci>
                <ci> p1EpoRpJAK2 </ci>
                <ci> p2EpoRpJAK2 </ci>
                <ci> p12EpoRpJAK2 </ci>
              </apply>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v12" name="Deactivation of SHP1" reversible="false">
        <listOfReactants>
          <speciesReference species="SHP1Act" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="SHP1" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> cyt </ci>
              <ci> SHP1Dea </ci>
              <ci> SHP1Act </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v13" name="Phosphorylation of STAT5 by JAK2" reversible="false">
        <listOfReactants>
          <speciesReference species="STAT5" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="pSTAT5" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <listOfModifiers>
          <modifierSpeciesReference species="EpoRpJAK2"/>
          <modifierSpeciesReference species="p1EpoRpJAK2"/>
          <modifierSpeciesReference species="p2EpoRpJAK2"/>
          <modifierSpeciesReference species="p12EpoRpJAK2"/>
          <modifierSpeciesReference species="SOCS3"/>
        </listOfModifiers>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML" xmlns:sbml="http://www.sbml.org/sbml/level3/version2/core">
            <apply>
              <divide/>
              <apply>
                <times/>
                <ci> cyt </ci>
                <apply>
                  <divide/>
                  <ci> STAT5ActJAK2 </ci>
                  <ci> init_EpoRJAK2 </ci>
                </apply>
                <ci> STAT5 </ci>
                <apply>
                  <plus/>
                  <ci> EpoRpJAK2 </ci>
                  <ci> p1EpoRpJAK2 </ci>
                  <ci> p2EpoRpJAK2 </ci>
                  <ci> p12EpoRpJAK2 </ci>
                </apply>
              </apply>
              <apply>
                <plus/>
                <apply>
                  <times/>
                  <ci> SOCS3 </ci>
                  <apply>
                    <divide/>
                    <ci> SOCS3Inh </ci>
                    <ci> SOCS3Eqc </ci>
                  </apply>
                </apply>
                <cn sbml:units="dimensionless" type="integer"> 1 </cn>
              </apply>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v14" name="Phosphorylation of STAT5 at the receptor" reversible="false">
        <listOfReactants>
          <speciesReference species="STAT5" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="pSTAT5" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <listOfModifiers>
          <modifierSpeciesReference species="p1EpoRpJAK2"/>
          <modifierSpeciesReference species="p12EpoRpJAK2"/>
          <modifierSpeciesReference species="CIS"/>
          <modifierSpeciesReference species="SOCS3"/>
        </listOfModifiers>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML" xmlns:sbml="http://www.sbml.org/sbml/level3/version2/core">
            <apply>
              <divide/>
              <apply>
                <divide/>
                <apply>
                  <times/>
                  <ci> cyt </ci>
                  <apply>
                    <divide/>
                    <ci> STAT5ActEpoR </ci>
                    <apply>
                      <power/>
                      <ci> init_EpoRJAK2 </ci>
                      <cn sbml:units="dimensionless" type="integer"> 2 </cn>
                    </apply>
                  </apply>
                  <ci> STAT5 </ci>
                  <apply>
                    <power/>
                    <apply>
                      <plus/>
                      <ci> p1EpoRpJAK2 </ci>
                      <ci> p12EpoRpJAK2 </ci>
                    </apply>
                    <cn sbml:units="dimensionless" type="integer"> 2 </cn>
                  </apply>
                </apply>
                <apply>
                  <plus/>
                  <apply>
                    <times/>
                    <ci> CIS </ci>
                    <apply>
                      <divide/>
                      <ci> CISInh </ci>
                      <ci> CISEqc </ci>
                    </apply>
                  </apply>
                  <cn sbml:units="dimensionless" type="integer"> 1 </cn>
                </apply>
              </apply>
              <apply>
                <plus/>
                <apply>
                  <times/>
                  <ci> SOCS3 </ci>
                  <apply>
                    <divide/>
                    <ci> SOCS3Inh </ci>
                    <ci> SOCS3Eqc </ci>
                  </apply>
                </apply>
                <cn sbml:units="dimensionless" type="integer"> 1 </cn>
              </apply>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v15" name="Nuclear import of STAT5" reversible="false">
        <listOfReactants>
          <speciesReference species="pSTAT5" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="npSTAT5" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> cyt </ci>
              <ci> STAT5Imp </ci>
              <ci> pSTAT5 </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v16" name="Nuclear export of STAT5" reversible="false">
        <listOfReactants>
          <speciesReference species="npSTAT5" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="STAT5" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> nuc </ci>
              <ci> STAT5Exp </ci>
              <ci> npSTAT5 </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v17" name="Transcription of CIS" reversible="false">
        <listOfProducts>
          <speciesReference species="CISnRNA1" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <listOfModifiers>
          <modifierSpeciesReference species="npSTAT5"/>
        </listOfModifiers>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> nuc </ci>
              <ci> ActD </ci>
              <apply>
                <divide/>
                <ci> CISRNAEqc </ci>
                <ci> init_STAT5 </ci>
              </apply>
              <ci> CISRNATurn </ci>
              <ci> npSTAT5 </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v18" name="Processing of CISnRNA1" reversible="false">
        <listOfReactants>
          <speciesReference species="CISnRNA1" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="CISnRNA2" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> nuc </ci>
              <ci> CISRNADelay </ci>
              <ci> CISnRNA1 </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v19" name="Processing of CISnRNA2" reversible="false">
        <listOfReactants>
          <speciesReference species="CISnRNA2" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="CISnRNA3" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> nuc </ci>
              <ci> CISRNADelay </ci>
              <ci> CISnRNA2 </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v20" name="Processing of CISnRNA3" reversible="false">
        <listOfReactants>
          <speciesReference species="CISnRNA3" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="CISnRNA4" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> nuc </ci>
              <ci> CISRNADelay </ci>
              <ci> CISnRNA3 </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v21" name="Processing of CISnRNA4" reversible="false">
        <listOfReactants>
          <speciesReference species="CISnRNA4" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="CISnRNA5" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> nuc </ci>
              <ci> CISRNADelay </ci>
              <ci> CISnRNA4 </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v22" name="Processing of CISnRNA5" reversible="false">
        <listOfReactants>
          <speciesReference species="CISnRNA5" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="CISRNA" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> nuc </ci>
              <ci> CISRNADelay </ci>
              <ci> CISnRNA5 </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v23" name="Decay of CIS mRNA" reversible="false">
        <listOfReactants>
          <speciesReference species="CISRNA" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> cyt </ci>
              <ci> CISRNATurn </ci>
              <ci> CISRNA </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v24" name="Translation of CIS" reversible="false">
        <listOfProducts>
          <speciesReference species="CIS" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <listOfModifiers>
          <modifierSpeciesReference species="CISRNA"/>
        </listOfModifiers>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> cyt </ci>
              <apply>
                <divide/>
                <ci> CISEqc </ci>
                <ci> CISRNAEqc </ci>
              </apply>
              <ci> CISTurn </ci>
              <ci> CISRNA </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v25" name="Decay of CIS" reversible="false">
        <listOfReactants>
          <speciesReference species="CIS" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> cyt </ci>
              <ci> CISTurn </ci>
              <ci> CIS </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v26" name="Transcription of SOCS3" reversible="false">
        <listOfProducts>
          <speciesReference species="SOCS3nRNA1" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <listOfModifiers>
          <modifierSpeciesReference species="npSTAT5"/>
        </listOfModifiers>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> nuc </ci>
              <ci> ActD </ci>
              <apply>
                <divide/>
                <ci> SOCS3RNAEqc </ci>
                <ci> init_STAT5 </ci>
              </apply>
              <ci> SOCS3RNATurn </ci>
              <ci> npSTAT5 </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v27" name="Processing of SOCS3nRNA1" reversible="false">
        <listOfReactants>
          <speciesReference species="SOCS3nRNA1" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="SOCS3nRNA2" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> nuc </ci>
              <ci> SOCS3RNADelay </ci>
              <ci> SOCS3nRNA1 </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v28" name="Processing of SOCS3nRNA2" reversible="false">
        <listOfReactants>
          <speciesReference species="SOCS3nRNA2" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="SOCS3nRNA3" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> nuc </ci>
              <ci> SOCS3RNADelay </ci>
              <ci> SOCS3nRNA2 </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v29" name="Processing of SOCS3nRNA3" reversible="false">
        <listOfReactants>
          <speciesReference species="SOCS3nRNA3" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="SOCS3nRNA4" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> nuc </ci>
              <ci> SOCS3RNADelay </ci>
              <ci> SOCS3nRNA3 </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v30" name="Processing of SOCS3nRNA4" reversible="false">
        <listOfReactants>
          <speciesReference species="SOCS3nRNA4" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="SOCS3nRNA5" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> nuc </ci>
              <ci> SOCS3RNADelay </ci>
              <ci> SOCS3nRNA4 </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v31" name="Processing of SOCS3nRNA5" reversible="false">
        <listOfReactants>
          <speciesReference species="SOCS3nRNA5" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="SOCS3RNA" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> nuc </ci>
              <ci> SOCS3RNADelay </ci>
              <ci> SOCS3nRNA5 </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v32" name="Decay of SOCS3 mRNA" reversible="false">
        <listOfReactants>
          <speciesReference species="SOCS3RNA" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> cyt </ci>
              <ci> SOCS3RNATurn </ci>
              <ci> SOCS3RNA </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v33" name="Translation of SOCS3" reversible="false">
        <listOfProducts>
          <speciesReference species="SOCS3" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <listOfModifiers>
          <modifierSpeciesReference species="SOCS3RNA"/>
        </listOfModifiers>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> cyt </ci>
              <apply>
                <divide/>
                <ci> SOCS3Eqc </ci>
                <ci> SOCS3RNAEqc </ci>
              </apply>
              <ci> SOCS3Turn </ci>
              <ci> SOCS3RNA </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v34" name="Decay of SOCS3" reversible="false">
        <listOfReactants>
          <speciesReference species="SOCS3" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> cyt </ci>
              <ci> SOCS3Turn </ci>
              <ci> SOCS3 </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="CIS_overexpression" name="Overexpression of CIS" reversible="false">
        <listOfProducts>
          <speciesReference species="CIS" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> cyt </ci>
              <ci> CISoe </ci>
              <ci> CISEqc </ci>
              <ci> CISEqcOE </ci>
              <ci> CISTurn </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="SOCS3_overexpression" name="Overexpression of SOCS3" reversible="false">
        <listOfProducts>
          <speciesReference species="SOCS3" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> cyt </ci>
              <ci> SOCS3oe </ci>
              <ci> SOCS3Eqc </ci>
              <ci> SOCS3EqcOE </ci>
              <ci> SOCS3Turn </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
    </listOfReactions>
  </model>
</sbml>
